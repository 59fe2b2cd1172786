package compute

import (
	"fmt"
	"slices"
	"testing"

	"tare/internal/agent/machine"
)

func TestThreadsAreSpreadOverTheNUMANodes(t *testing.T) {
	nodes := [][]int{{0, 1, 2}, {3, 4, 5}, nil}
	if got := fmt.Sprint(homes(nodes, []int{0, 1, 2, 5}, 5)); got != "[[0 1 2] [5] [0 1 2] [0 1 2] [0 1 2]]" {
		t.Errorf("got %s", got)
	}
	if got := homes(nodes, []int{3, 4}, 2); got != nil {
		t.Errorf("on one node got %v", got)
	}
}

func TestMemoryIsFirstTouchedAtHome(t *testing.T) {
	allowed, err := machine.AllowedCPUs()
	if err != nil {
		t.Fatal(err)
	}
	var madeOn []int
	s, err := atHome(allowed[:1], func() (_ stepper, err error) {
		madeOn, err = machine.AllowedCPUs()
		return stepper{}, err
	})
	if err != nil || !slices.Equal(madeOn, allowed[:1]) || s.enter == nil {
		t.Errorf("it was made on %v, want %v; %v", madeOn, allowed[:1], err)
	}
}
