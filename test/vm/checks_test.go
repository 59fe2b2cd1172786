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

// runChecks runs both checks on the subjects.
func runChecks(t *testing.T, subjects ...string) (s summary.Summary) {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), "run",
		"--out", filepath.Join(t.TempDir(), "run.jsonl"), "--format", "json", "--check", "mtu", "--check", "encryption",
		"--workload", "udp-rr,duration=300ms", "--rounds", "1")
	for _, subject := range subjects {
		cmd.Args = append(cmd.Args, "--subject", subject+",cpu=none")
	}
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil || json.Unmarshal(out, &s) != nil || len(s.Checks) != 2*len(subjects) {
		t.Fatalf("%v\n%s%s", err, out, &stderr)
	}
	t.Logf("%+v", s.Checks)
	return s
}

func TestChecksOnTheKernelsTunnels(t *testing.T) {
	for _, c := range []struct {
		// subjects have the same answer on encryption. The other wants are of the last.
		subjects, mtu, says, encryption string
		encryptedBaseline               bool
	}{
		{"routed,encrypt=wireguard", "yes", "for WireGuard", "yes", false},
		// In these the kernel shows each packet again, decrypted, on the uplink.
		{"routed,encrypt=ipsec", "yes", "path 1446, pod 1446, node 1500", "yes", false},
		{"host,encrypt=ipsec vxlan,encrypt=ipsec", "yes", "for VXLAN and 80 for IPsec", "yes", true},
		{"ipvlan,pod-mtu=1200", "no", "needlessly low", "no", false},
	} {
		t.Run(c.subjects, func(t *testing.T) {
			s := runChecks(t, strings.Fields(c.subjects)...)
			var mtu summary.Check
			for _, check := range s.Checks {
				want := c.encryption
				if check.Check == "mtu" {
					mtu, want = check, c.mtu
				}
				if string(check.Status) != want {
					t.Errorf("want %s %s on %s", check.Check, want, check.Subject)
				}
			}
			if !strings.Contains(mtu.Detail, c.says) {
				t.Errorf("want %q of mtu", c.says)
			}
			isOfBaseline := func(w summary.Warning) bool { return w.Code == "encrypted-baseline" }
			if slices.ContainsFunc(s.Warnings, isOfBaseline) != c.encryptedBaseline {
				t.Errorf("got the warnings %+v", s.Warnings)
			}
		})
	}
}

// With this module, and a card that merges packets, a capture sees what comes in only after it is decrypted.
func TestIPsecIsEncryptedUnderESPOffload(t *testing.T) {
	inGuest(t, "modprobe esp4_offload")
	got := runChecks(t, "routed,encrypt=ipsec,offload=off").Checks[0]
	if got.Check != "encryption" || got.Status != "yes" {
		t.Errorf("got %+v", got)
	}
}
