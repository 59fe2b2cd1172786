//go:build vm

package vm

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"tare/internal/record"
	"tare/internal/testenv"
)

// runLab measures one subject as a user, with TCP both ways and UDP, and returns the saved run.
func runLab(t *testing.T, uid uint32, subject, path string) *record.Run {
	t.Helper()
	stream, requests := "500ms", "300ms"
	if strings.Contains(subject, "loss=") { // Enough frames must pass for some to be lost.
		stream, requests = "2s", "1s"
	}
	dir := t.TempDir()
	inGuest(t, "chmod 777 "+dir+" "+filepath.Dir(dir))
	file := filepath.Join(dir, "run.jsonl")
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), "run", "--out", file, "--rounds", "1",
		"--subject", subject+",cpu=none", "--path", path,
		"--workload", "tcp-stream,direction=both,size=8KiB,duration="+stream, "--workload", "udp-rr,duration="+requests)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	run, err := record.Read(file, bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func TestLabOnDebiansKernel(t *testing.T) {
	const plain = 1000
	inGuest(t, "chmod 666 /dev/net/tun", "modprobe br_netfilter") // as on a node of a cluster
	for _, c := range []struct {
		subject, path string
		uid           uint32
		counters      []string // parts of the names of those that must prove a trial
	}{
		{"routed,encrypt=wireguard,subnet=cross", "service", 0, []string{"wg0 rx bytes", "translated bytes"}},
		{"ebpf,encrypt=wireguard", "service", 0, []string{"wg0 rx bytes", "redirect_peer", "translated at connect"}},
		{"host,encrypt=ipsec", "host", 0, []string{"ESP decrypted bytes"}},
		{"routed,encrypt=ipsec,balancer=ipvs,services=50,filter=5", "service", 0,
			[]string{"ESP decrypted bytes", "IPVS bytes"}},
		{"vxlan,encrypt=ipsec,filter=5", "service", plain,
			[]string{"ESP decrypted bytes", "vxlan0 rx bytes", "filtered bytes"}},
		{"ipvlan,pod-mtu=1400", "pod", plain, []string{"server pod eth0 rx bytes"}},
		{"ipvlan,subnet=cross,balancer=ipvs", "service", 0, []string{"IPVS bytes", "side0 rx bytes", "router"}},
		{"vxlan,delay=20ms,loss=1%", "pod", plain, []string{"netem bytes", "netem lost frames", "mean frame bytes"}},
		// These the newest kernels have too, but build in another way.
		{"ebpf,shortcut=sockmap", "same-node", 0, []string{"sockmap redirected bytes", "redirect_peer"}},
		{"macvlan,link=100Mbit,offload=off", "pod", plain, []string{"shaped bytes", "mean frame bytes"}},
		{"host,encrypt=wireguard-go", "host", plain, []string{"wg0 rx bytes"}},
	} {
		t.Run(c.subject, func(t *testing.T) {
			var proven []string
			for _, trial := range runLab(t, c.uid, c.subject, c.path).Trials {
				if trial.Error != "" {
					t.Errorf("%s on %s: %s", trial.Workload, trial.Path, trial.Error)
				}
				for _, proof := range trial.Proofs {
					if proof.Holds() && proof.Saw > 0 && string(trial.Path) == c.path {
						proven = append(proven, proof.Counter)
					}
				}
			}
			for _, want := range c.counters {
				if !slices.ContainsFunc(proven, func(name string) bool { return strings.Contains(name, want) }) {
					t.Errorf("no proof by %q among %q", want, proven)
				}
			}
		})
	}
}
