package dnsload

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/sock"
)

// Run is the client of one trial. It calls hold once its sockets are open.
func Run(ctx context.Context, r Request, hold func() error) (ask.Tally, error) {
	query, err := r.Query()
	if err != nil {
		return ask.Tally{}, err
	}
	if r.TCP {
		return ask.RunTCP(ctx, r.Spec, ask.Protocol{
			Resend: true, NewCodec: func() ask.Codec { return newCodec(query) },
		}, hold)
	}
	return ask.Run(ctx, r.Spec, func(l *ask.Loop) ask.Client {
		return &udpClient{Loop: l, query: query, buffer: make([]byte, 4096), pending: map[uint16]pendingQuery{}}
	}, 0, hold)
}

// A codec is DNS over TCP, where each message follows its length.
type codec struct {
	query          Query
	id             uint16
	request, reply []byte
}

const lengthSize = 2

func newCodec(query Query) *codec {
	length := binary.BigEndian.AppendUint16(nil, uint16(len(query.Message)))
	return &codec{query: query, request: append(length, query.Message...)}
}

func (c *codec) Request() []byte {
	c.id, c.reply = c.id+1, c.reply[:0]
	binary.BigEndian.PutUint16(c.request[lengthSize:], c.id)
	return c.request
}

func (c *codec) Feed(p []byte) (ask.Reply, bool, error) {
	c.reply = append(c.reply, p...)
	if len(c.reply) < lengthSize {
		return ask.Reply{}, false, nil
	}
	switch length, m := int(binary.BigEndian.Uint16(c.reply)), c.reply[lengthSize:]; {
	case len(m) < length:
		return ask.Reply{}, false, nil
	case len(m) > length || length < headerSize:
		return ask.Reply{}, false, errors.New("it is not one DNS message")
	case binary.BigEndian.Uint16(m) != c.id:
		return ask.Reply{Code: ask.Wrong}, true, nil
	default:
		return c.query.Check(m), true, nil
	}
}

const (
	// maxPending leaves half of the IDs free.
	maxPending = 1 << 15
	// maxBurst is how many overdue queries go out before answers are read
	// again, so that catching up does not itself overflow a socket.
	maxBurst = 32
)

// A pendingQuery is a query that awaits its answer.
type pendingQuery struct {
	due, sent time.Duration
	socket    int32
	lane      int
}

// A udpClient takes its sockets in turn. Each is a flow of its own, which a
// service sends to a server of its own choice. At a fixed rate it does not wait
// for answers.
type udpClient struct {
	*ask.Loop
	query   Query
	buffer  []byte
	sockets []sock.FD
	turn    int
	id      uint16
	pending map[uint16]pendingQuery
	expired time.Duration
	// free holds the lanes of a closed loop that have no query under way.
	free []freeLane
}

type freeLane struct {
	number int
	since  time.Duration
}

// useBatchScheduling keeps the calling goroutine's thread from preempting others when
// it wakes. Beside its server on one CPU it would otherwise cut in after every
// answer, and two context switches a query would be measured as the server's
// limit. The thread ends with the goroutine.
func useBatchScheduling() {
	runtime.LockOSThread()
	// Where it is refused, the load is only less efficient.
	_ = unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_BATCH}, 0)
}

func (c *udpClient) Send() (time.Duration, bool, error) {
	if c.sockets == nil && c.Pace == 0 && c.Connections > 1 {
		useBatchScheduling()
	}
	for i := len(c.sockets); i < c.Connections; i++ {
		fd, err := c.Dial(unix.SOCK_DGRAM, sock.Readable, i)
		if err != nil {
			return 0, false, err
		}
		c.sockets, c.free = append(c.sockets, fd), append(c.free, freeLane{number: i})
	}
	c.expire()
	most := maxPending
	if c.Pace == 0 {
		most = len(c.sockets)
	}
	for sent := 0; len(c.pending) < most; sent++ {
		now := c.Now()
		var lane freeLane
		if len(c.free) > 0 {
			lane = c.free[len(c.free)-1]
		}
		due, ok := c.Next(lane.since)
		switch {
		case !ok:
			return 0, true, nil
		case due > now || sent == maxBurst:
			return max(due, 1), false, nil
		}
		if err := c.sendQuery(lane.number, due, now); err != nil {
			return 0, false, err
		}
	}
	return 0, false, nil
}

func (c *udpClient) sendQuery(lane int, due, now time.Duration) error {
	for taken := true; taken; _, taken = c.pending[c.id] {
		c.id++
	}
	c.free = c.free[:max(len(c.free)-1, 0)]
	c.turn = (c.turn + 1) % len(c.sockets)
	c.pending[c.id] = pendingQuery{due, now, int32(c.turn), lane}
	c.Issue(due, now)
	binary.BigEndian.PutUint16(c.query.Message, c.id)
	switch _, errno := c.sockets[c.turn].Send(c.query.Message); errno {
	case 0, unix.EAGAIN, unix.ENOBUFS, unix.EPERM: // What this node drops is lost like any other.
		return nil
	default:
		return fmt.Errorf("ask %s: %w", c.To, errno)
	}
}

// expire gives up the queries that have waited too long.
func (c *udpClient) expire() {
	now := c.Now()
	if now < c.expired+sock.Tick {
		return
	}
	c.expired = now
	for id, f := range c.pending {
		if now-f.sent > Timeout {
			c.end(id, now, ask.Reply{Code: ask.Lost})
		}
	}
}

func (c *udpClient) end(id uint16, now time.Duration, reply ask.Reply) {
	query := c.pending[id]
	c.Complete(query.lane, query.due, now, reply)
	delete(c.pending, id)
	if c.Pace == 0 {
		c.free = append(c.free, freeLane{query.lane, now})
	}
}

func (c *udpClient) Handle(event unix.EpollEvent) error {
	for {
		n, errno := c.sockets[event.Fd].Receive(c.buffer, 0)
		if errno == unix.EAGAIN {
			return nil
		}
		if errno != 0 {
			return fmt.Errorf("ask %s: %w", c.To, errno)
		}
		c.answered(event.Fd, c.buffer[:n])
		// With so few in flight another read would most likely find nothing.
		if len(c.pending) <= len(c.sockets) {
			return nil
		}
	}
}

// answered ignores an answer that comes twice, or after its query was given up.
func (c *udpClient) answered(socket int32, m []byte) {
	if len(m) < lengthSize {
		return
	}
	id := binary.BigEndian.Uint16(m)
	if f, ok := c.pending[id]; ok && f.socket == socket {
		c.end(id, c.Now(), c.query.Check(m))
		c.Sent += int64(len(c.query.Message))
		c.Received += int64(len(m))
		c.Flows = 1
	}
}

func (c *udpClient) Close() {
	for _, fd := range c.sockets {
		fd.Close()
	}
}
