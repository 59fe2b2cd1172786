//go:build vm

package vm

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv"
)

func explain(t *testing.T, args ...string) summary.Summary {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), append([]string{
		"run", "--explain", "--rounds", "1", "--format", "json", "--out", filepath.Join(t.TempDir(), "run.jsonl"),
	}, args...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	var s summary.Summary
	if err != nil || json.Unmarshal(out, &s) != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	return s
}

// spendsIn fails the test unless each mechanism has a part of the subject's CPU time, and little is left unnamed.
func spendsIn(t *testing.T, s summary.Summary, subject string, mechanisms ...string) {
	t.Helper()
	i := slices.IndexFunc(s.Explanations, func(e summary.Explanation) bool { return e.Subject == subject })
	if i < 0 {
		t.Fatalf("%s is not explained: %+v", subject, s.Skipped)
	}
	e, shares := s.Explanations[i], map[string]float64{}
	for _, p := range e.Parts {
		shares[p.Mechanism] = p.Value / (e.Base + e.Total.Value)
	}
	t.Logf("%s: %v", subject, shares)
	if shares["other"] > 0.15 || slices.ContainsFunc(mechanisms, func(name string) bool { return shares[name] <= 0 }) {
		t.Errorf("%s should spend its time in %q: %v", subject, mechanisms, shares)
	}
}

func TestMechanismsHaveTheirNamesOnDebiansKernel(t *testing.T) {
	s := explain(t, "--workload", "tcp-stream,size=8KiB,duration=1s", "--path",
		"service", "--subject", "routed,cpu=none",
		"--subject", "wireguard=routed,cpu=none,encrypt=wireguard", "--subject", "esp=routed,cpu=none,encrypt=ipsec",
		"--subject", "ipvs=routed,cpu=none,balancer=ipvs")
	spendsIn(t, s, "wireguard", "crypto", "tunnel")
	spendsIn(t, s, "esp", "crypto", "tunnel")
	spendsIn(t, s, "ipvs", "balancer")

	dir := t.TempDir()
	s = explain(t, "--workload", "disk,pattern=read,block=64KiB,size=2MiB,duration=1s",
		"--subject", "host,cpu=none,disk=ext4,dir="+dir, "--subject", "luks=host,cpu=none,disk=dm-crypt,dir="+dir)
	spendsIn(t, s, "luks", "crypto")
}

func TestHiddenSymbolsAreNamedAsTheCause(t *testing.T) {
	inGuest(t, "sysctl -w kernel.kptr_restrict=2")
	defer inGuest(t, "sysctl -w kernel.kptr_restrict=0")
	s := explain(t, "--workload", "syscall", "--subject", "host,cpu=none")
	if len(s.Skipped) != 1 || !strings.Contains(s.Skipped[0].Reason, "kernel.kptr_restrict=2") {
		t.Errorf("got %+v", s.Skipped)
	}
}
