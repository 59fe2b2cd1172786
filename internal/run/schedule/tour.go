package schedule

import (
	"math/rand/v2"
	"slices"
)

// MostRechecks bounds the rounds in which a node that seemed slow is measured again. It is one of the looks.
const MostRechecks = 40

// A Pair is a client's and a server's node.
type Pair struct{ Client, Server string }

// Passes returns how often each of so many nodes sends, and receives, unless the user says. Four
// partners show whether a node or its partner is slow. A few nodes get more, so that the run has enough rounds.
func Passes(nodes int) int {
	const leastPasses, leastRounds = 4, 24
	return max(leastPasses, (leastRounds+nodes-1)/nodes)
}

// Tour returns pairs in which each node is the client once in each pass, and the server once. It meets
// a new partner in each pass for as long as there is one. One node alone has no tour.
func Tour(nodes []string, passes int, seed uint64) []Pair {
	if len(nodes) < 2 {
		return nil
	}
	random := rand.New(rand.NewPCG(seed, 1))
	ring := slices.Clone(nodes)
	random.Shuffle(len(ring), func(i, j int) { ring[i], ring[j] = ring[j], ring[i] })
	var pairs []Pair
	for pass := range passes {
		step := 1 + pass%(len(ring)-1)
		for _, i := range random.Perm(len(ring)) {
			pairs = append(pairs, Pair{ring[i], ring[(i+step)%len(ring)]})
		}
	}
	return pairs
}

// SideBySide takes from a tour the first pair and each later one that shares no node with those taken.
func SideBySide(tour []Pair) (taken, rest []Pair) {
	busy := map[string]bool{}
	for _, p := range tour {
		if busy[p.Client] || busy[p.Server] {
			rest = append(rest, p)
			continue
		}
		taken, busy[p.Client], busy[p.Server] = append(taken, p), true, true
	}
	return taken, rest
}

// TourRounds returns the rounds that the tours of some groups take, with each pair alone or with pairs side by side.
func TourRounds(groups [][]string, passes int, sideBySide bool) (rounds int) {
	for _, group := range groups {
		tour := Tour(group, passes, 0)
		if !sideBySide {
			rounds += len(tour)
			continue
		}
		for ; len(tour) > 0; rounds++ {
			_, tour = SideBySide(tour)
		}
	}
	return rounds
}
