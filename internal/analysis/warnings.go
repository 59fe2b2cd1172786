package analysis

import (
	"fmt"
	"math"

	"tare/internal/summary"
)

// warnings lists the reasons to doubt, the gravest first. Each message says
// what was seen, the likely cause and what to try.
var warnings = []func(*data) []summary.Warning{
	warnIncomplete,
	warnMissing,
	warnFailedTrials,
	warnStalls,
	warnFrozen,
	warnDoubts,
	warnWeakBackground,
	warnSlowNodes,
	warnUnequalNodes,
	warnOnePair,
	warnEvents,
	warnSwitchUnseen,
	warnEnvironment,
	warnEncryptedBaseline,
	warnBurstCredit,
	warnCeiling,
	warnRateCapped,
	warnGeneratorBound,
	warnCPU,
	warnFaster,
	warnMismatch,
	warnDistance,
	warnRunsDisagree,
	warnDrift,
	warnNoisyHost,
	warnTooFewRounds,
	warnFewRequests,
	warnNotInterleaved,
}

func warning(code string, scope summary.Scope, format string, args ...any) summary.Warning {
	return summary.Warning{Code: code, Scope: scope, Message: fmt.Sprintf(format, args...)}
}

// percent prints the size of a fraction, without its sign.
func percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*math.Abs(fraction)) }

// recurs reports whether something seen in so many trials is no accident.
func recurs(seen, trials int) bool { return seen > 0 && 4*seen >= trials }
