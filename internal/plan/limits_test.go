package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"tare/internal/plan"
	"tare/internal/run/runtest"
)

// onFakes plans a run of the flags, written as name=value.
func onFakes(flags ...string) (*plan.Plan, error) {
	var in plan.Input
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		in.Flags = append(in.Flags, plan.Flag{Name: name, Value: value})
	}
	return plan.Load(new(runtest.World).Catalogue(), in)
}

func TestThePortsOfOneServerMustSuffice(t *testing.T) {
	for _, c := range []struct {
		workloads, paths string
		needed           int // 0 where the plan fits
	}{
		{"ports=32", "pod", 0},
		{"ports=33", "pod", 33},
		{"ports=[16,17]", "pod", 33},
		{"ports=32", "host,pod,same-node", 0}, // These have a server each.
		{"ports=16", "pod,service", 0},
		{"ports=17", "pod,service", 34},
		{"ports=31", "proxy", 0},
		{"ports=32", "proxy", 33},
		{"ports=[0,31]", "pod", 0},
		{"ports=[0,32]", "pod", 33}, // A built-in probe takes a port for each trial.
	} {
		_, err := onFakes("subject=a=fake", "subject=b=fake", "workload=load,"+c.workloads, "path="+c.paths)
		want := fmt.Sprintf("the workloads need %d ports on the server of a/pod, and tare uses only 32", c.needed)
		if (err == nil) != (c.needed == 0) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAWorkloadThatSaysNothingOfMaxLoadIsRefusedUnderIt(t *testing.T) {
	_, err := onFakes("subject=a=fake", "subject=b=fake,max-load=10Mbit", "workload=load")
	if want := "load on b: load cannot keep to the subject's cap of 10Mbit"; !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
	p, err := onFakes("subject=a=fake", "subject=b=fake,max-load=10Mbit", "workload=load,paced=on")
	if err != nil || len(p.Workloads[0].Cells) != 2 || p.Record.Subjects[1].MaxLoad != 10e6 {
		t.Errorf("a workload that keeps to the cap: %+v, %v", p, err)
	}
}
