package lab

import (
	"testing"

	"tare/internal/target"
	"tare/internal/vocab"
)

func TestTrialsOnTheirPathAreProven(t *testing.T) {
	t.Parallel()
	for _, text := range []string{
		"host", "host,link=50Mbit,subnet=cross", "routed,filter=250,services=700", "bridge,filter=1",
		"vxlan", "vxlan,subnet=cross,offload=off,link=1Gbit", "macvlan,link=200Mbit",
		"macvlan,subnet=cross,offload=off,mtu=9000",
		"ebpf,services=100", "ebpf,link=200Mbit,offload=off", "ebpf,encrypt=wireguard-go,subnet=cross",
		"macvlan,balancer=ebpf",
		"routed,shortcut=sockmap,balancer=ebpf", "host,encrypt=wireguard-go", "vxlan,encrypt=wireguard-go,offload=off",
	} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			s := openLab(t, text)
			for path := range s.layout.Paths {
				pair := pairOf(t, s, path)
				for _, work := range []string{"tcp-stream,direction=both", "udp-stream", "tcp-crr"} {
					report, traffic := loadAndProve(t, pair, pair, work)
					if bad := failed(report); len(bad) > 0 || len(report.Proofs) == 0 {
						t.Errorf("%s on %s moved %+v: of %d proofs these fail: %+v",
							work, path, traffic, len(report.Proofs), bad)
					}
				}
			}
		})
	}
}

func TestTrafficOnAnotherPathIsCaught(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"routed", "vxlan", "macvlan", "ebpf"} {
		t.Run(text, func(t *testing.T) {
			t.Parallel()
			s := openLab(t, text)
			for _, c := range []struct{ claimed, taken vocab.Path }{
				{vocab.Pod, vocab.Host}, {vocab.Pod, vocab.SameNode}, {vocab.Service, vocab.Pod},
				{vocab.SameNode, vocab.Pod}, {vocab.Host, vocab.SameNode},
			} {
				report, _ := loadAndProve(t, pairOf(t, s, c.claimed), pairOf(t, s, c.taken), "udp-stream")
				if len(failed(report)) == 0 {
					t.Errorf("traffic on %s passed for %s: %+v", c.taken, c.claimed, report.Proofs)
				}
			}
		})
	}
}

func TestNoTrafficFailsNoProof(t *testing.T) {
	t.Parallel()
	s := openLab(t, "vxlan,offload=off,link=1Gbit,filter=1")
	for path := range s.layout.Paths {
		read, err := s.initProc.watchPath(path)(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if report, err := read(t.Context(), target.Traffic{}); err != nil || len(failed(report)) > 0 {
			t.Errorf("%s: %+v, %v", path, report, err)
		}
	}
}
