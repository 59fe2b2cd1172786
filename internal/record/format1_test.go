package record

import (
	"maps"
	"slices"
	"testing"

	"tare/internal/param"
	"tare/internal/vocab"
)

func upgraded(header Header, lines ...Line) *Run {
	header.Format = 1
	run := &Run{}
	for _, line := range append([]Line{{Header: &header}}, lines...) {
		run.Add(line)
	}
	return run
}

func TestFormat1KnowsThePrivateValuesOfItsCommand(t *testing.T) {
	got := upgraded(Header{Command: []string{
		"tare", "run", "--context", "prod", "--kubeconfig=/etc/k", "-n", "team",
		"--subject", "x=ssh,server=db,dir=./data", "--workload=http,server=nginx", "--workload", "disk,job=a.fio",
	}}).Private
	want := map[string]param.Identity{
		"prod": param.ClusterName, "/etc/k": param.FilePath, "team": param.NamespaceName,
		"db": param.HostName, "./data": param.FilePath, "a.fio": param.FilePath,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFormat1GainsItsMeanings(t *testing.T) {
	run := upgraded(Header{Plan: Plan{
		Subjects: []Subject{{Options: param.Values{"max-load": param.Text("2Gbit")}}},
		Workloads: []Workload{{
			ID: "tcp-stream,streams=4,direction=both", Kind: "tcp-stream", Metrics: []Metric{{Name: Throughput}},
			Params: param.Values{
				"direction": param.Text("both"), "size": param.Text("128KiB"), "streams": param.Literal("4"),
			},
		}},
	}}, Line{Check: &Check{Check: "encryption"}}, Line{Skip: &Skip{Workload: "http,tls=true"}})
	w := run.Plan.Workloads[0]
	if w.Noun != "TCP" || w.Loads != vocab.Network || !slices.Equal(w.Shown, []string{"streams", "direction"}) {
		t.Errorf("got the workload %+v", w)
	}
	if m := w.Metrics[0]; m.Role != DataRate || m.Limit != DuplexLimit || !m.IsAmount {
		t.Errorf("got the metric %+v", m)
	}
	if run.Plan.Subjects[0].MaxLoad != 2e9 || run.Checks[0].Proves != vocab.Encryption || run.Skips[0].Kind != "http" {
		t.Errorf("got %+v", run)
	}
}
