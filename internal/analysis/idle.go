package analysis

import (
	"sort"

	"tare/internal/record"
	"tare/internal/unit"
)

// A nodeInRun names a node of one run.
type nodeInRun struct {
	run  int
	node string
}

// An idleReading is one node's part of an idle slice.
type idleReading struct {
	batch int
	// cores is the busy time in each second, and fullestCore the most of that on one core.
	cores, fullestCore unit.Seconds
}

func (s *subject) addIdle(run int, idle record.Idle) {
	s.idles = append(s.idles, idle)
	for _, n := range idle.Nodes {
		if key := (nodeInRun{run, n.Node}); n.Span > 0 {
			reading := idleReading{idle.Batch, n.Busy / n.Span, n.FullestCore / n.Span}
			s.idleReadings[key] = append(s.idleReadings[key], reading)
		}
	}
}

// lastIdle returns the node's latest reading before a trial, and whether there is one.
func (s *subject) lastIdle(t trial, node string) (idleReading, bool) {
	readings := s.idleReadings[nodeInRun{t.run, node}]
	n := sort.Search(len(readings), func(i int) bool { return readings[i].batch > t.Batch })
	if n == 0 {
		return idleReading{}, false
	}
	return readings[n-1], true
}

// systemCPU returns a trial's busy time for each unit of work, less what the idle
// readings predict, and the batch of the latest of those.
func (s *subject) systemCPU(t trial) (cost float64, idleBatch int, ok bool) {
	if t.Usage == nil || t.Usage.Work <= 0 || len(t.Usage.Nodes) == 0 {
		return 0, 0, false
	}
	var extra unit.Seconds
	for _, node := range t.Usage.Nodes {
		idle, known := s.lastIdle(t, node.Node)
		if !known {
			return 0, 0, false
		}
		extra, idleBatch = extra+node.Busy-idle.cores*node.Span, max(idleBatch, idle.batch)
	}
	return float64(extra) / t.Usage.Work, idleBatch, true
}
