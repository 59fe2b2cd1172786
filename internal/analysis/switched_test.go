package analysis

import (
	"slices"
	"testing"

	"tare/internal/record"
	"tare/internal/summary"
)

// switchedRun returns a run of two states, whose environments differ in what is incidental and in what change does.
func switchedRun(change func(*record.Environment, string)) fixture {
	f := newRun("a/pod", "b/pod").fill(8, 7e9, 6e9)
	for i, name := range []string{"a", "b"} {
		f.Plan.Subjects[i].SwitchedBy = name
		e := record.Environment{
			Subject: name, Cluster: &record.Cluster{Namespace: name}, Network: &record.Network{MTU: 1500},
			Storage: &record.Storage{Device: name}, Nodes: []record.Node{{Name: "node1"}},
		}
		change(&e, name)
		f.Environments = append(f.Environments, e)
	}
	return f
}

func TestASwitchSaysWhatItChanged(t *testing.T) {
	t.Parallel()
	sysctl := func(name, value string, inPods bool) record.PlacedSysctl {
		return record.PlacedSysctl{Sysctl: record.Sysctl{Name: name, Value: value}, InPods: inPods}
	}
	for _, c := range []struct {
		want   []string
		change func(*record.Environment, string)
	}{
		{nil, func(*record.Environment, string) {}},
		{nil, func(e *record.Environment, s string) { e.Network.MTU = either(s == "b", 0, 1500) }},
		{[]string{"MTU"}, func(e *record.Environment, s string) { e.Network.MTU = either(s == "b", 9000, 1500) }},
		{[]string{"vm.x"}, func(e *record.Environment, s string) {
			e.Sysctls = []record.PlacedSysctl{sysctl("vm.x", s, false), sysctl("vm.x", s, true)}
		}},
		{[]string{"net.x on the nodes"}, func(e *record.Environment, s string) {
			e.Nodes[0].Machine.Sysctls = []record.Sysctl{{Name: "net.x", Value: "the pods' own"}}
			e.Sysctls = []record.PlacedSysctl{sysctl("net.x", s, false)}
		}},
	} {
		s, err := Summarise([]Side{{Runs: []*record.Run{switchedRun(c.change).Run}}}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		warned := slices.ContainsFunc(s.Warnings, func(w summary.Warning) bool { return w.Code == "switch-unseen" })
		if got := s.Subjects[1].Switched; !slices.Equal(got, c.want) || warned != (c.want == nil) {
			t.Errorf("switched %q with the warnings %+v, want %q", got, s.Warnings, c.want)
		}
	}
}
