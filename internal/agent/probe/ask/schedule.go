package ask

import (
	"math"
	"time"

	"tare/internal/agent/probe"
)

// A Schedule says when requests are due, and counts how they ended. The load goes on
// until every request of the window has ended, so that the last meet as much of it as the others.
type Schedule struct {
	Tally
	spec Spec
	// start is when the slice began, and closes when its window does.
	start, closes time.Duration
	issued, most  int64
	// open counts the requests that were due before the window closed, and have not ended.
	open int
	// lastEnd is when the latest request ended.
	lastEnd time.Duration
	// firstReply is how long the first good reply took to come. The meter's window follows the replies by that.
	firstReply time.Duration
	latencies  *probe.Recorder
	// A closed loop has a lane for each connection, and a fixed rate has the meter.
	lanes     []probe.Lane
	lanesLeft int
	ledger    probe.Ledger
	meter     probe.Meter
}

// NewSchedule returns the schedule of a slice that begins at 0.
func NewSchedule(spec Spec) *Schedule {
	return &Schedule{
		Tally: Tally{Codes: map[Code]int64{}, Timeline: probe.NewTimeline(spec.Slice)},
		spec:  spec, closes: spec.Slice.Total(), most: math.MaxInt64,
		latencies: probe.NewRecorder(), meter: probe.NewMeter(spec.Slice, 0),
		lanes: make([]probe.Lane, spec.Connections), lanesLeft: spec.Connections,
	}
}

// Begin moves the slice of a new schedule to start.
func (s *Schedule) Begin(start time.Duration) {
	s.start, s.closes, s.lastEnd = start, start+s.closes, start
}

// Next returns when the next request is due, for a connection that has been
// free since a time, or false if the trial needs no more.
func (s *Schedule) Next(free time.Duration) (due time.Duration, ok bool) {
	if s.spec.Pace == 0 {
		return max(free, s.start), s.lanesLeft > 0 && s.issued < s.most
	}
	due = s.start + s.spec.Lag + s.spec.Pace.Due(s.issued)
	return due, due < s.closes || s.open > 0 || s.lastEnd < s.closes+s.firstReply
}

// Issue notes that the next request is being sent.
func (s *Schedule) Issue(due, now time.Duration) {
	s.issued++
	if due < s.closes {
		s.open++
	}
	if s.within(due) {
		s.Late += now - due
	}
}

// Complete notes how a request ended. Its lane matters only in a closed loop.
func (s *Schedule) Complete(lane int, due, now time.Duration, r Reply) {
	if due < s.closes {
		s.open--
	}
	if r.Code >= Wrong {
		s.AllAnswered++
	}
	if r.Good {
		if s.AllGood++; s.AllGood == 1 {
			s.firstReply = now - due
		}
		s.Timeline.Add(now-s.start, 1)
		s.meter.Add(s.lastEnd-s.start-s.firstReply, now-s.start-s.firstReply, 1)
	}
	s.lastEnd = now
	timed := s.within(due)
	if s.spec.Pace == 0 {
		began := due - s.start
		turn := probe.Turn{Free: began, Began: began, Ended: now - s.start, Answered: r.Good}
		var last bool
		if timed, last = s.lanes[lane].Add(s.spec.Slice, turn, &s.ledger); last {
			s.lanesLeft--
		}
	}
	if !timed {
		return
	}
	s.Asked++
	s.Codes[r.Code]++
	if r.Good {
		s.Good++
		s.latencies.Add(now - due)
	}
}

func (s *Schedule) within(t time.Duration) bool {
	return t >= s.start+s.spec.Slice.Warmup && t < s.closes
}

// End returns the whole account.
func (s *Schedule) End() (Tally, error) {
	latency, err := s.latencies.Latency()
	s.Rate, s.Span, s.Latency = s.meter.Rate(), s.spec.Slice.Duration, latency
	if connections := s.spec.Connections; s.spec.Pace == 0 {
		s.Rate, s.Span = s.ledger.Rate(connections), s.ledger.Window(connections)
		s.Latency, s.PutOff = s.ledger.WithMean(latency), s.ledger.PutOff
	}
	return s.Tally, err
}
