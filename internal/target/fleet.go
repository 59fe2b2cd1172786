package target

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"tare/internal/param"
	"tare/internal/record"
)

// A PairCount is a number of pairs of nodes, or AllPairs.
type PairCount int

const (
	// AllPairs asks that every eligible node sends and receives.
	AllPairs PairCount = -1
	// DefaultPairs is the fewest that show how much a cluster's nodes differ.
	DefaultPairs PairCount = 3
	mostPairs    PairCount = 32
)

// Pairs is the option of a kind that offers a Fleet. Where it is left out and the subjects are on different nodes,
// the plan removes its default. The subject then takes up to DefaultPairs, as far as it has nodes and room for them.
var Pairs = param.New("pairs", "integer",
	"how many pairs of nodes the rounds are spread over; all tries every node. Subjects on different nodes get up to 3",
	parsePairs, PairCount.value).OrWords("all").Default(1).About(param.Placement)

func parsePairs(text string) (PairCount, error) {
	text = strings.TrimSpace(text)
	if strings.EqualFold(text, "all") {
		return AllPairs, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || PairCount(n) > mostPairs {
		return 0, fmt.Errorf("want all, or a whole number from 1 to %d", mostPairs)
	}
	return PairCount(n), nil
}

func (n PairCount) value() param.Value {
	if n == AllPairs {
		return param.Text("all")
	}
	return param.Literal(strconv.Itoa(int(n)))
}

// A Placement names the nodes of a trial. The zero Placement is the subject's
// first pair, and the only one that a subject without a Fleet is given.
type Placement struct {
	Client string
	// Server is empty where the subject has no path between nodes.
	Server string
}

// Fleet is the capability of measuring on more nodes than one pair's.
type Fleet interface {
	// Roster returns the nodes as they are now.
	Roster() Roster
	// Occupy gives agents to these nodes, and takes them from all others. It is for a roster that has
	// Groups, and returns the nodes that could not be had.
	Occupy(ctx context.Context, nodes []string) ([]Absence, error)
}

// LargestGroup bounds the nodes that have pods at one time.
const LargestGroup = 16

// A Roster holds either Pairs or Groups.
type Roster struct {
	// Pairs keep their agents for the whole run. Any of their clients can be placed with any of their servers.
	Pairs []Placement
	// Groups hold every eligible node once. A node is measured with the others of its group, once that is occupied.
	Groups [][]string
	// Nodes describes those of the Pairs or Groups, as far as they may be read.
	Nodes []record.FleetNode
	// Ineligible are the nodes that no group has.
	Ineligible []Absence
}

// An Absence is some nodes that are left out for one reason.
type Absence struct {
	Nodes  []string
	Reason string
}

// A Historian is a subject that can have pods replaced or moved. Events returns those since it was last asked.
type Historian interface{ Events() []record.Event }
