//go:build vm

package vm

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv"
)

func TestChecksOnTheKernelsTunnels(t *testing.T) {
	for _, c := range []struct{ subject, mtu, says, encryption string }{
		{"routed,encrypt=wireguard", "yes", "for WireGuard", "yes"},
		// In these the kernel shows each packet again, decrypted, on the uplink.
		{"routed,encrypt=ipsec", "yes", "path 1446, pod 1446, node 1500", "yes"},
		{"vxlan,encrypt=ipsec", "yes", "for VXLAN and 80 for IPsec", "yes"},
		{"host,encrypt=ipsec", "yes", "path 1446", "yes"},
		{"ipvlan,pod-mtu=1200", "no", "needlessly low", "no"},
	} {
		t.Run(c.subject, func(t *testing.T) {
			var stderr strings.Builder
			cmd := exec.CommandContext(t.Context(), testenv.Binary(t), "run",
				"--out", filepath.Join(t.TempDir(), "run.jsonl"), "--format", "json",
				"--subject", c.subject+",cpu=none", "--check", "mtu", "--check", "encryption",
				"--workload", "udp-rr,duration=1s", "--rounds", "1")
			cmd.Stderr = &stderr
			out, err := cmd.Output()
			var s summary.Summary
			if err != nil || json.Unmarshal(out, &s) != nil || len(s.Checks) != 2 {
				t.Fatalf("%v\n%s%s", err, out, &stderr)
			}
			t.Logf("%+v", s.Checks)
			if mtu := s.Checks[0]; string(mtu.Status) != c.mtu || !strings.Contains(mtu.Detail, c.says) {
				t.Errorf("want mtu %s, with %q", c.mtu, c.says)
			}
			if string(s.Checks[1].Status) != c.encryption {
				t.Errorf("want encryption %s", c.encryption)
			}
		})
	}
}
