package cli

import (
	"context"
	"strings"
	"testing"
	"time"

	"tare/internal/target"
	"tare/internal/workload"
)

func TestTheExpectedTimeCountsSetUpOnceAndChecksForEachSubject(t *testing.T) {
	s := newShell(t)
	for i := range s.known.Subjects {
		s.known.Subjects[i].Preview = func(context.Context, target.Request) (target.Preview, error) {
			return target.Preview{SetUp: time.Minute}, nil
		}
	}
	s.known.Checks = append(s.known.Checks, workload.Check{Name: "slow", Takes: 20 * time.Second})
	got := s.tare("run --subject a=fake --subject b=fake --workload load,duration=4s,warmup=1s --check slow " +
		"--rounds 2 --dry-run").exits(0).stdout
	const want = "Expected time: 2m0s, for 2 rounds of 10s; about 1m40s of that is set-up, checks and clean-up"
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}
