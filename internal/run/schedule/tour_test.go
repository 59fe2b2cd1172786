package schedule

import (
	"fmt"
	"testing"
)

func TestEachNodeHasEachRoleOnceInAPassAndMeetsNewPartners(t *testing.T) {
	var nodes []string
	for n := 1; n <= 16; n++ {
		nodes = append(nodes, fmt.Sprint(n))
		for passes := 1; passes <= 6 && n > 1; passes++ {
			tour := Tour(nodes, passes, uint64(passes))
			sent, received, met := map[string]int{}, map[string]int{}, map[Pair]bool{}
			for _, p := range tour {
				sent[p.Client]++
				received[p.Server]++
				met[p] = p.Client != p.Server
			}
			for _, node := range nodes {
				if sent[node] != passes || received[node] != passes {
					t.Fatalf("%d nodes, %d passes: node %s in %v", n, passes, node, tour)
				}
			}
			for p, isPair := range met {
				if !isPair || len(met) != n*min(passes, n-1) {
					t.Fatalf("%d nodes, %d passes: %v in %v", n, passes, p, tour)
				}
			}
		}
	}
}

func TestPairsSideBySideShareNoNode(t *testing.T) {
	tour := []Pair{{"a", "b"}, {"b", "c"}, {"c", "d"}, {"d", "a"}}
	if taken, rest := SideBySide(tour); fmt.Sprint(taken, rest) != "[{a b} {c d}] [{b c} {d a}]" {
		t.Errorf("got %v and then %v", taken, rest)
	}
}
