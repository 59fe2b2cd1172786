package analysis

import (
	"slices"
	"strings"
	"testing"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/summary"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// halved returns a stream that b carries at half a's speed, on links that leave the CPUs idle. Nothing shows why.
func halved() fixture {
	f := newRun("a/pod", "b/pod").fill(12, 6e9, 3e9)
	f.workload().Metrics = append(f.workload().Metrics, record.CPUProcess.Metric().In(unit.SecondsPerByte))
	for _, name := range []string{"a", "b"} {
		f.Environments = append(f.Environments, record.Environment{
			Subject: name, Network: &record.Network{Congestion: "cubic"},
			Nodes: []record.Node{{Role: "client", Machine: record.Machine{
				Sysctls: []record.Sysctl{{Name: "net.ipv4.tcp_wmem", Value: "4096 16384 4194304"}},
			}}},
		})
		f.LeastRoundTrips = append(f.LeastRoundTrips,
			record.PathRoundTrip{Subject: name, Path: vocab.Pod, Least: 100e-6})
	}
	return f.change(func(t *record.Trial) {
		t.Values[record.CPUProcess] = 0.2e-9
		t.Sender = &record.Sender{MSS: 1448, SendBuffer: 4 * unit.MiB, ReceiveBuffer: 6 * unit.MiB, OnPath: 50_000}
		t.Usage = &record.Usage{
			Nodes:   []record.NodeUsage{{Node: "n", Cores: 4, Span: 1, Busy: 0.3, FullestCore: 0.2}},
			Network: &record.Counters{Packets: 1000, Bytes: 40e6, Segments: 30_000},
		}
	})
}

// onB changes b's trials.
func (f fixture) onB(change func(*record.Trial)) fixture {
	return f.change(func(t *record.Trial) {
		if t.Subject == "b" {
			change(t)
		}
	})
}

func fillsACore(t *record.Trial) { t.Values[record.CPUProcess] = 2e-9 }

// Each case plants one cause, or else something just short of it.
var causeCases = []struct {
	code, evidence string
	build          func(plant bool) fixture
}{
	{"cpu-limit", "throttled b/pod for 45% of the time", func(plant bool) fixture {
		return halved().onB(func(t *record.Trial) { t.Usage.Throttled = either[unit.Seconds](plant, 0.45, 0.05) })
	}},
	{"tcp-window", "send buffer for 96% of the time; its net.ipv4.tcp_wmem ends at 1.05 MB, and a/pod's at 4.19 MB",
		func(plant bool) fixture {
			f := halved().onB(func(t *record.Trial) { t.Sender.SendWait, t.Sender.SendBuffer = 0.96, unit.MiB })
			f.Environments[1].Nodes[0].Machine.Sysctls[0].Value = either(plant,
				"4096 16384 1048576", "4096 16384 4194304")
			return f
		}},
	{"tcp-window", "waited on the receive buffer for 80%", func(plant bool) fixture {
		return halved().onB(func(t *record.Trial) {
			t.Sender.ReceiveWait, t.Sender.OnPath = 0.8, either(plant, 2*unit.MiB, 50_000)
		})
	}},
	{"drops", "sent 1% of its TCP segments again, and a/pod none", func(plant bool) fixture {
		return halved().onB(func(t *record.Trial) { t.Usage.Network.Retransmits = either[int64](plant, 300, 10) })
	}},
	{"drops", "sent 1% of", func(plant bool) fixture {
		return halved().onB(func(t *record.Trial) {
			if t.Usage.Network.Retransmits = 300; !plant {
				fillsACore(t)
			}
		})
	}},
	{"drops", "dropped 600 packets over the instance's allowances, and a/pod 0", func(plant bool) fixture {
		return halved().change(func(t *record.Trial) {
			t.Usage.Network.Drops.Allowance = either[int64](t.Subject == "b" || !plant, 50, 0)
		})
	}},
	{"distance", "least round trip is 2.00 ms, and a/pod's 100 µs", func(plant bool) fixture {
		f := halved().change(func(t *record.Trial) {
			t.Values[record.Rate], t.Sender = t.Values[record.Throughput], nil
		})
		f.workload().Metrics = []record.Metric{record.Rate.Metric().AsPrimary()}
		f.LeastRoundTrips[1].Least = either[unit.Seconds](plant, 2e-3, 300e-6)
		return f
	}},
	{"small-mtu", "room for 524 bytes of data, and a/pod's for 1448", func(plant bool) fixture {
		return halved().change(func(t *record.Trial) {
			t.Usage.Network.Bytes = 1000 * 1500
			if t.Subject == "b" {
				t.Sender.MSS, t.Usage.Network.Bytes = 524, 1000*576
				t.Values[record.CPUProcess] = either(plant, 2e-9, 0.2e-9)
			}
		})
	}},
	{"small-mtu", "50% of the packets that reached b/pod were fragments", func(plant bool) fixture {
		return halved().onB(func(t *record.Trial) { t.Usage.Network.Fragments = either[int64](plant, 500, 5) })
	}},
	{"no-offload", "reach the IP layer with 1.50 kB each, and a/pod's with 40.0 kB", func(plant bool) fixture {
		return halved().onB(func(t *record.Trial) {
			if t.Usage.Network.Bytes = 1000 * 1500; plant {
				fillsACore(t)
			}
		})
	}},
	{"one-core", "softirqs took 90% of it", func(plant bool) fixture {
		return halved().onB(func(t *record.Trial) {
			n := &t.Usage.Nodes[0]
			n.FullestCore, n.FullestSoftirq, n.Busy = 1, 0.9, either[unit.Seconds](plant, 1.3, 3.9)
		})
	}},
	{"setting", "congestion control (reno, against cubic)", func(plant bool) fixture {
		f := halved()
		f.Environments[1].Network.Congestion = either(plant, "reno", "")
		return f
	}},
}

func codesOfCauses(s *summary.Summary) []string {
	return lists.Map(s.Causes, func(c summary.Cause) string { return c.Code })
}

func TestEachCauseAndItsNearMiss(t *testing.T) {
	for _, c := range causeCases {
		s := c.build(true).summary(t)
		if !slices.Equal(codesOfCauses(s), []string{c.code}) || !strings.Contains(s.Causes[0].Message, c.evidence) {
			t.Errorf("%s: got %+v", c.code, s.Causes)
		}
		if s := c.build(false).summary(t); len(s.Causes) > 0 {
			t.Errorf("%s, just short of it: got %+v", c.code, s.Causes)
		}
	}
}

func TestACauseNeedsAChangeAndBelongsToTheSlower(t *testing.T) {
	for _, c := range causeCases {
		same := c.build(true).change(func(t *record.Trial) {
			t.Values[record.Throughput], t.Values[record.Rate] = 3e9+float64(t.Round), 3e9+float64(t.Round)
		})
		if s := same.summary(t); len(s.Causes) > 0 {
			t.Errorf("%s, with no change: got %+v", c.code, s.Causes)
		}
		reversed := c.build(true)
		reversed.Plan.Baseline = "b"
		if s := reversed.summary(t); len(s.Causes) != 1 || s.Causes[0].Subject != "a" ||
			!strings.Contains(s.Causes[0].Message, c.evidence) {
			t.Errorf("%s, in the baseline: got %+v", c.code, s.Causes)
		}
	}
}
