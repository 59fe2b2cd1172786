package run

import (
	"strings"
	"testing"
	"time"

	"tare/internal/target"
)

func cniPod(uid string, at int64, cpu time.Duration) target.PodSample {
	return target.PodSample{
		UID: uid, Node: "n", Started: time.Unix(0, 0), Taken: time.Unix(at, 0), CPU: cpu * time.Second, Memory: 10,
	}
}

func reading(pods ...target.PodSample) target.CNIReading { return target.CNIReading{Pods: pods} }

func TestCNIRatesNeedEveryPodForLongEnough(t *testing.T) {
	earlier := reading(cniPod("a", 0, 5), cniPod("b", 10, 5))
	got := byNode(since(earlier, reading(cniPod("b", 30, 15), cniPod("a", 40, 15))).Pods)
	if len(got) != 1 || got[0].Cores == nil || *got[0].Cores != 0.75 || got[0].Memory != 20 {
		t.Errorf("got %+v, want 0.75 cores and 20 bytes", got)
	}
	for name, c := range map[string]struct {
		later  target.CNIReading
		reason string
	}{
		"too soon":  {reading(cniPod("a", 40, 15), cniPod("b", 20, 15)), "too short"},
		"replaced":  {reading(cniPod("a", 40, 15), cniPod("c", 40, 15)), "changed"},
		"gone":      {reading(cniPod("a", 40, 15)), "changed"},
		"restarted": {reading(cniPod("a", 40, 15), cniPod("b", 40, 1)), "changed"},
		"unread":    {target.CNIReading{Reason: "refused"}, "refused"},
	} {
		if got := since(earlier, c.later); got.Pods != nil || !strings.Contains(got.Reason, c.reason) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	earlier.Pods[1].Cores = new(1.0)
	if got := byNode(earlier.Pods); got[0].Cores != nil {
		t.Errorf("one pod of two gave the node's rate: %v", *got[0].Cores)
	}
}

func TestCNIAtRestIsNotItsStartUp(t *testing.T) {
	if got := settled(reading(cniPod("a", 600, 1), cniPod("b", 80, 1))); len(got.Pods) != 2 || got.Reason != "" {
		t.Errorf("old pods: got %+v", got)
	}
	got := settled(reading(cniPod("a", 600, 1), cniPod("b", 79, 1)))
	if got.Pods != nil || !strings.Contains(got.Reason, "start-up") {
		t.Errorf("a young pod: got %+v", got)
	}
}
