package plan

import (
	"errors"
	"strconv"
	"time"

	"tare/internal/param"
	"tare/internal/workload"
)

// CheckFraction refuses a fraction that cannot be a margin or a precision.
func CheckFraction(fraction float64) error {
	if fraction <= 0 || fraction >= 1 {
		return errors.New("want more than 0% and less than 100%")
	}
	return nil
}

func parseSeed(text string) (uint64, error) {
	seed, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return seed, nil
}

const precisionName = "precision"

// The settings at the top of a suite.
var (
	titleKey       = param.String("title", "the report's heading")
	descriptionKey = param.String("description", "a paragraph under the heading")
	baselineKey    = param.String("baseline", "the subject that the others are compared with; the first if left out")
	budgetKey      = param.Duration("budget", "the most time to spend, set-up and checks included", time.Millisecond,
		240*time.Hour)
	roundsKey = param.Int("rounds", "measure exactly so many rounds, whatever the precision and the budget",
		1, 1_000_000)
	precisionKey = param.Fraction(precisionName,
		"stop once each primary interval is this narrow; if left out, a large change needs less").
		Check(CheckFraction).Default(0.03)
	marginKey = param.Fraction("margin", "a change within this counts as the same").
			Check(CheckFraction).Default(0.05)
	explainKey = param.Switch("explain", "add profiled rounds, and say where a difference in CPU comes from")
	seedKey    = param.New("seed", "integer", "fixes the shuffled order; random if left out", parseSeed,
		func(seed uint64) param.Value { return param.Literal(strconv.FormatUint(seed, 10)) })
)

// Settings lists the plain keys at the top of a suite.
func Settings() []param.Decl {
	return param.List(titleKey, descriptionKey, baselineKey, budgetKey, roundsKey, precisionKey, marginKey, seedKey,
		explainKey)
}

// sections are the other keys at the top of a suite.
var sections = []string{
	"subjects", everySubjectName, "paths", "workloads", "checks", "expect", requireName, "profiles", "on-clusters",
}

// The options that every subject takes.
var (
	ratedLinkKey = param.BitRate("rated-link",
		"the link's stated speed, for the warnings at-ceiling and above-rating")
	ratedIOPSKey      = param.Int("rated-iops", "the disk's stated operations a second", 1, 1e9)
	ratedBandwidthKey = param.ByteRate("rated-bandwidth", "the disk's stated bandwidth")
)

// CommonOptions lists the options that every kind of subject takes.
func CommonOptions() []param.Decl {
	return param.List(ratedLinkKey, ratedIOPSKey, ratedBandwidthKey, switchKey, settleKey, restartKey, switchTimeoutKey,
		workload.SubjectURLKey)
}

// CommonParams lists the parameters that every kind of workload takes.
func CommonParams() []param.Decl {
	return param.List(workload.Name, workload.Duration, workload.Warmup)
}
