package ask

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/sock"
)

// replyTimeout is how long after its slice a trial waits for its last replies.
const replyTimeout = 10 * time.Second

// A Client is the sockets of one trial. Run calls it from one goroutine.
type Client interface {
	// Send sends what is due. It returns when it next has something to do,
	// or 0 if only an event can give it any, and whether all its requests have ended.
	Send() (next time.Duration, done bool, err error)
	// Handle deals with an event of one of its sockets.
	Handle(unix.EpollEvent) error
	Close()
}

// A Loop is what a Client works with.
type Loop struct {
	Spec
	*Schedule
	poller   *sock.Poller
	clock    *probe.Clock
	from, to *sock.Address
}

// Now returns the time since the load started.
func (l *Loop) Now() time.Duration { return l.clock.Now() }

// Dial starts to connect a non-blocking socket, whose events carry number.
func (l *Loop) Dial(kind int, events uint32, number int) (sock.FD, error) {
	fd, err := l.to.OpenPolled(kind)
	if err != nil {
		return fd, fmt.Errorf("open socket: %w", err)
	}
	if err := l.connect(fd, kind); err != nil {
		fd.Close()
		return -1, fmt.Errorf("connect to %s: %w", l.To, err)
	}
	if err := l.poller.Watch(fd, events, number); err != nil {
		fd.Close()
		return -1, fmt.Errorf("watch socket: %w", err)
	}
	return fd, nil
}

func (l *Loop) connect(fd sock.FD, kind int) error {
	if kind == unix.SOCK_STREAM {
		// Left to connect, the choice of a port can reuse some that bind cannot.
		_ = fd.Set(unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1)
		if err := Tune(fd, l.Congestion); err != nil {
			return err
		}
	}
	// A cluster's DNS may be of another family than the measured address.
	if l.From.Is4() == l.To.Addr().Is4() {
		if errno := fd.Bind(l.from); errno != 0 {
			return errno
		}
	}
	if errno := fd.Connect(l.to); errno != 0 && errno != unix.EAGAIN {
		return errno
	}
	return nil
}

// Tune makes a TCP socket send at once, with a congestion control if one is named.
func Tune(fd sock.FD, congestion string) error {
	if err := fd.SetCongestion([]byte(congestion)); err != nil {
		return fmt.Errorf("set congestion control %q: %w", congestion, err)
	}
	return fd.Set(unix.IPPROTO_TCP, unix.TCP_NODELAY, 1)
}

// Run runs a client until every request of the slice has ended. The client
// first opens its sockets and sends so many priming requests, which are not
// counted. Run then calls hold, and the slice begins when hold returns.
func Run(ctx context.Context, spec Spec, newClient func(*Loop) Client, priming int, hold func() error) (Tally, error) {
	if spec.Connections < 1 || !spec.To.IsValid() {
		return Tally{}, errors.New("a client needs a server and at least one connection")
	}
	poller, err := sock.NewPoller()
	if err != nil {
		return Tally{}, err
	}
	defer poller.Close()
	l := &Loop{
		Spec: spec, poller: poller,
		from: sock.AddressOf(netip.AddrPortFrom(spec.From, 0)), to: sock.AddressOf(spec.To),
	}
	client := newClient(l)
	defer client.Close()
	ended := make(chan error, 1)
	_, err = probe.Runner{
		Loops: []func(*probe.Clock) error{func(g *probe.Clock) error {
			l.clock = g
			err := l.measure(client, priming, hold)
			ended <- err
			return err
		}},
		AfterWindow: func(ctx context.Context) error {
			select {
			case err := <-ended:
				return err
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		},
	}.Run(ctx, probe.Slice{})
	if err != nil {
		return Tally{}, err
	}
	return l.End()
}

func (l *Loop) measure(client Client, priming int, hold func() error) error {
	l.Schedule = NewSchedule(Spec{Connections: l.Connections, Slice: probe.Slice{Warmup: replyTimeout}})
	l.most = int64(priming)
	if err := l.run(client); err != nil {
		return err
	}
	if err := hold(); err != nil {
		return err
	}
	l.Schedule = NewSchedule(l.Spec)
	cpu := probe.ProcessCPU()
	l.Begin(l.Now())
	err := l.run(client)
	l.Window = probe.Window{Elapsed: l.Now() - l.start, CPU: probe.ProcessCPU() - cpu}
	return err
}

func (l *Loop) run(client Client) error {
	var alarm time.Duration
	for !l.clock.Stopped() {
		next, done, err := client.Send()
		if err != nil || done {
			return err
		}
		now := l.Now()
		if now > l.closes+l.ledger.PutOff+replyTimeout {
			return l.overdue()
		}
		if next != 0 && next != alarm {
			alarm = next
			l.poller.SetAlarm(next - now)
		}
		for _, event := range l.poller.Wait() {
			if event.Fd == sock.Alarm {
				alarm = 0
			} else if err := client.Handle(event); err != nil {
				return err
			}
		}
	}
	return nil
}

// overdue fails a trial whose slowest requests would be missing from its latencies.
func (l *Loop) overdue() error {
	cause := "the server or the path has stalled"
	if l.Pace > 0 {
		cause += ", or cannot keep up with offered="
	}
	return fmt.Errorf("requests to %s were still unanswered %v after the slice: %s", l.To, replyTimeout, cause)
}
