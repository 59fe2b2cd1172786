package record

import (
	"fmt"
	"slices"

	"tare/internal/unit"
)

const oneRunPerFile = "keep each run in its own file, as tare wrote it, and give several files or their folder"

// A series is the trials of one workload in one cell.
type series struct {
	Cell
	workload string
}

// A trialLog refuses the trials of a file that repeat or come from another run.
// They would count as new rounds, and narrow the intervals.
type trialLog struct {
	lines      map[series]map[int]int // the line of each round
	run        string                 // the ID that the trials so far carry, which in format 1 is none
	latest     unit.Seconds           // the latest start of a trial
	latestLine int
}

func (l *trialLog) add(r *Run, t *Trial, line int) error {
	key := series{t.Cell, t.Workload}
	if l.lines == nil {
		l.lines, l.run = map[series]map[int]int{}, t.Run
	}
	rounds := l.lines[key]
	switch {
	case t.Run != "" && t.Run != r.ID:
		return fmt.Errorf("this trial is from the run %q, but the header is of %q; %s", t.Run, r.ID, oneRunPerFile)
	case t.Run != l.run:
		return fmt.Errorf("only some trials name their run, so they come from different runs; %s", oneRunPerFile)
	case t.Start < 0:
		return fmt.Errorf("this trial starts before the run does; %s", oneRunPerFile)
	case rounds == nil && !r.Plan.measures(key):
		return fmt.Errorf("the run's plan has no %q on %q, so this trial is damaged or from another run; %s",
			t.Workload, t.Cell.String(), oneRunPerFile)
	case rounds[t.Round] != 0:
		return fmt.Errorf("round %d of %q on %q is already on line %d, and would count twice; %s",
			t.Round, t.Workload, t.Cell.String(), rounds[t.Round], oneRunPerFile)
	case rounds == nil:
		rounds = map[int]int{}
		l.lines[key] = rounds
	}
	rounds[t.Round] = line
	if t.Start > l.latest {
		l.latest, l.latestLine = t.Start, line
	}
	// Every trial can hold the one copy of the ID.
	t.Run = l.run
	return nil
}

func (l *trialLog) checkEnd(end *End) error {
	if l.latest > end.Elapsed {
		return fmt.Errorf("the run ends here, before the trial on line %d starts; %s", l.latestLine, oneRunPerFile)
	}
	return nil
}

func (p *Plan) measures(s series) bool { return slices.Contains(p.Workload(s.workload).Cells, s.Cell) }
