package record_test

import (
	"strings"
	"testing"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/unit"
)

var limited = []record.Workload{{
	ID: "tcp-rr,name=ping", Kind: "tcp-rr", Params: param.Values{"name": param.Text("ping")},
	Metrics: []record.Metric{
		record.Rate.Metric(), record.LatencyP99.Metric(), record.Loss.Metric(), record.Throughput.Metric(),
		record.Bandwidth.Metric(), record.CPUProcess.Metric().In(unit.SecondsPerOp),
	},
}}

func TestRulesAreReadAsUsersTypeThem(t *testing.T) {
	for text, want := range map[string]float64{
		"latency-p99<10ms": 0.01, " ping : latency-p99 ≤ 10 ms ": 0.01, "TCP-RR:Latency-P99<=250us": 250e-6,
		"tcp-rr,name=ping:latency-p99<250µs": 250e-6, "latency-p99<1m": 60, "loss==0": 0, "loss<0.5%": 0.005,
		"rate>20k/s": 20e3, "rate>=5000": 5000, "throughput>9.5Gbit": 9.5e9, "throughput>9.5 Gbit/s": 9.5e9,
		"bandwidth>100MB/s": 100e6, "bandwidth>1MiB/s": 1 << 20, "cpu-process<20us/op": 20e-6,
	} {
		rule, err := record.ParseRequirement(text)
		if err == nil {
			err = rule.Check(limited)
		}
		metric, _ := rule.MetricOf(limited[0])
		if got, _ := rule.Limit(metric); err != nil || got < want*0.999999 || got > want*1.000001 {
			t.Errorf("%q: got %v and %v, want %v", text, got, err, want)
		}
	}
}

func TestABadRuleIsRefusedWithItsCause(t *testing.T) {
	for text, want := range map[string]string{
		"latency-p99": "a shell needs the quotes", "rate=>5": "want [WORKLOAD:]METRIC",
		"1<rate<2":       "want [WORKLOAD:]METRIC",
		"latency-p99<10": "is in s", "latency-p99<10Mbit": "is in s", "throughput>1000": "is in bit/s",
		"latency-p98<1ms": `"latency-p99"`, "pong:rate>1": `"ping"`, "loss<5": "is in", "rate>1,5": "is in",
	} {
		rule, err := record.ParseRequirement(text)
		if err == nil {
			err = rule.Check(limited)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzRequirement(f *testing.F) {
	for _, seed := range []string{"ping:latency-p99<10ms", "loss=0", "rate ≥ 1e3/s", "cpu-process<2µs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := record.ParseRequirement(text)
		if err != nil {
			return
		}
		if again, err := record.ParseRequirement(rule.String()); err != nil || again != rule {
			t.Errorf("%q was saved as %q, and read back as %+v, %v", text, rule, again, err)
		}
		if metric, limits := rule.MetricOf(limited[0]); limits {
			if limit, err := rule.Limit(metric); err == nil && !(limit >= 0 && limit <= 1e308) {
				t.Errorf("%q has the limit %v", text, limit)
			}
		}
	})
}
