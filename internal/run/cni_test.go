package run

import (
	"testing"
	"time"

	"tare/internal/target"
)

func TestCNIRatesNeedEveryPodForLongEnough(t *testing.T) {
	pod := func(uid string, at int64, cpu time.Duration) target.PodSample {
		return target.PodSample{UID: uid, Node: "n", Taken: time.Unix(at, 0), CPU: cpu * time.Second, Memory: 10}
	}
	earlier := []target.PodSample{pod("a", 0, 5), pod("b", 10, 5)}
	got := byNode(since(earlier, []target.PodSample{pod("b", 30, 15), pod("a", 40, 15)}))
	if len(got) != 1 || got[0].Cores == nil || *got[0].Cores != 0.75 || got[0].Memory != 20 {
		t.Errorf("got %+v, want 0.75 cores and 20 bytes", got)
	}
	for name, later := range map[string][]target.PodSample{
		"too soon":  {pod("a", 40, 15), pod("b", 20, 15)},
		"replaced":  {pod("a", 40, 15), pod("c", 40, 15)},
		"gone":      {pod("a", 40, 15)},
		"restarted": {pod("a", 40, 15), pod("b", 40, 1)},
	} {
		if got := since(earlier, later); got != nil {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	earlier[1].Cores = new(1.0)
	if got := byNode(earlier); got[0].Cores != nil {
		t.Errorf("one pod of two gave the node's rate: %v", *got[0].Cores)
	}
}
