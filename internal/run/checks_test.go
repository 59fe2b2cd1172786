package run_test

import (
	"context"
	"maps"
	"testing"

	"tare/internal/record"
	"tare/internal/vocab"
	"tare/internal/workload"
)

func TestChecksBuildOnTheProofsOfTheirOwnSubject(t *testing.T) {
	f := planned(t, "rounds=1", "check=sound")
	proof := f.plan.Checks[0]
	proof.Name, proof.Proves, proof.Subjects = "proof", vocab.Encryption, []string{"b"}
	f.plan.Checks[0].Run = func(_ context.Context, site workload.Site) ([]record.Check, error) {
		return []record.Check{{Check: "later", Status: vocab.No, Detail: string(site.Proven[vocab.Encryption])}}, nil
	}
	f.plan.Checks = append(f.plan.Checks, proof)
	told := map[string]string{}
	for _, c := range f.measure().Checks {
		if c.Check == "later" {
			told[c.Subject] = c.Detail
		}
	}
	if want := map[string]string{"a": "", "b": "yes"}; !maps.Equal(told, want) {
		t.Errorf("the later check was told %v, want %v", told, want)
	}
}
