package probe

import (
	"cmp"
	"encoding/binary"
	"errors"
	"time"

	"tare/internal/agent/probe/sock"
)

// errUnanswered is a request that was given up for lost.
var errUnanswered = errors.New("no answer")

// catchUp is how far a paced client may make up for lost time. It covers a
// sleep that overshoots, and is too short for a stall to be followed by a burst.
const catchUp = time.Millisecond

// An exchange makes one request and waits for its reply. inWindow says whether it began there.
type exchange func(clock *Clock, t *Tally, inWindow bool) error

// requestClient is the client of every request-response probe, with a loop for each flow.
func (s *side) requestClient(newExchange func(flow int) exchange) *role {
	finished := NewLatch(s.Forward)
	exchanges, latencies := make([]exchange, s.Forward), make([]*Recorder, s.Forward)
	for flow := range exchanges {
		exchanges[flow], latencies[flow] = newExchange(flow), NewRecorder()
	}
	r := s.newRole(s.Forward, func(clock *Clock, flow int, t *Tally) error {
		defer func() { t.Flows = []Flow{{Rate: t.Requests.Answered / s.Slice.Duration.Seconds()}} }()
		return s.ask(clock, exchanges[flow], t, latencies[flow], finished)
	})
	r.finished = finished
	r.complete = func(t *Tally) (err error) {
		for _, other := range latencies[1:] {
			latencies[0].Merge(other)
		}
		t.Latency, err = latencies[0].Latency()
		return err
	}
	return r
}

// ask makes one exchange after another, each timed from the end of the last, so that no time
// goes uncounted. Only the wait for its pace is left out.
func (s *side) ask(clock *Clock, exchange exchange, t *Tally, latencies *Recorder, finished *Latch) error {
	interval := s.Pace.Due(1)
	var due time.Duration
	var lane Lane
	for turn := (Turn{Ended: clock.Now()}); ; {
		turn.Free, turn.Began = turn.Ended, turn.Ended
		if turn.Began < due {
			turn.Began = sleepUntil(clock, due)
		}
		due = max(due, turn.Began-catchUp) + interval
		err := exchange(clock, t, lane.IsOpen())
		turn.Ended, turn.Answered, turn.CutOff = clock.Now(), err == nil, errors.Is(err, errStopped)
		timed, last := lane.Add(s.Slice, turn, &t.Requests)
		switch {
		case err == nil:
			t.Timeline.Add(turn.Ended, 1)
			t.arrived(clock.Measuring(), s.Size, 1)
			if timed {
				latencies.Add(turn.Ended - turn.Began)
			}
		case !errors.Is(err, errUnanswered):
			if timed {
				t.Unfinished++
			}
			return err
		}
		if last {
			finished.CountDown()
		}
	}
}

func roundTrip(clock *Clock, fd sock.FD, message []byte) error {
	if err := sendAll(clock, fd, message); err != nil {
		return err
	}
	return receiveAll(clock, fd, message)
}

func (s *side) tcpRR() (*role, error) {
	messages := s.messages(s.Size)
	if s.dial != nil {
		return s.requestClient(func(flow int) exchange {
			return func(clock *Clock, _ *Tally, _ bool) error { return roundTrip(clock, s.data[flow], messages[flow]) }
		}), nil
	}
	return s.newRole(s.Forward, func(clock *Clock, flow int, t *Tally) error {
		for fd, message := s.data[flow], messages[flow]; ; {
			if err := receiveAll(clock, fd, message); err != nil {
				return err
			}
			t.arrived(clock.Measuring(), len(message), 1)
			if err := sendAll(clock, fd, message); err != nil {
				return err
			}
		}
	}), nil
}

func (s *side) udpRR() (*role, error) {
	messages := s.messages(max(s.Size, MinMessage))
	if s.dial != nil {
		return s.requestClient(func(flow int) exchange {
			return (&udpClient{
				fd: s.data[flow], request: messages[flow], reply: make([]byte, len(messages[flow])),
				timeout: max(sock.Tick, 4*s.RoundTrip),
			}).exchange
		}), nil
	}
	return s.newRole(s.Forward, func(clock *Clock, flow int, t *Tally) error {
		for fd, message := s.data[flow], messages[flow]; ; {
			n, err := receiveSome(clock, fd, message)
			if err != nil {
				return err
			}
			if message[0] == helloMark {
				continue
			}
			t.arrived(clock.Measuring(), n, 1)
			if err := sendAll(clock, fd, message[:n]); err != nil {
				return err
			}
		}
	}), nil
}

// A udpClient numbers its requests, so that a late reply is never taken for the
// answer to the next one.
type udpClient struct {
	fd             sock.FD
	request, reply []byte
	timeout        time.Duration // before a request is given up
	number         uint64
	// firstLost and lastLost are those of the window.
	firstLost, lastLost uint64
}

func (u *udpClient) exchange(clock *Clock, t *Tally, inWindow bool) error {
	u.number++
	binary.BigEndian.PutUint64(u.request, u.number)
	began := clock.Now()
	if err := sendAll(clock, u.fd, u.request); err != nil {
		return err
	}
	for {
		n, errno := u.fd.Receive(u.reply, 0)
		answered := binary.BigEndian.Uint64(u.reply)
		switch err := receiveError(clock, errno); {
		case err != nil:
			return err
		case n == len(u.reply) && answered == u.number:
			return nil
		case n == len(u.reply):
			// It was slow and not lost, so the others get longer.
			u.timeout = min(2*u.timeout, time.Second+u.timeout)
			if t.Lost > 0 && answered >= u.firstLost && answered <= u.lastLost {
				t.Lost--
			}
		case clock.Now()-began >= u.timeout:
			if inWindow {
				t.Lost++
				u.firstLost, u.lastLost = cmp.Or(u.firstLost, u.number), u.number
			}
			return errUnanswered
		}
	}
}
