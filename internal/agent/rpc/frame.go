// Package rpc carries typed calls over a pair of byte streams, one JSON
// object a line. Calls run side by side, either side notices within seconds
// that the other has gone, and a server ends when its input does.
package rpc

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// MaxFrame bounds one message.
	MaxFrame = 16 << 20
	// heartbeat keeps a stream open through balancers that drop idle ones.
	heartbeat = 3 * time.Second
	// silentBeats is how many heartbeats may pass unanswered. They are counted
	// and not timed, so that a suspended process does not blame its peer.
	silentBeats = 10
)

// A Hello is the first line that a server writes.
type Hello struct {
	Protocol string `json:"tare-protocol"`
	Version  string `json:"version"`
}

type frameKind string

const (
	kindCall    frameKind = "call"
	kindStop    frameKind = "stop"
	kindRelease frameKind = "release"
	kindPing    frameKind = "ping"
	kindReady   frameKind = "ready"
	kindDone    frameKind = "done"
)

type frame struct {
	Kind        frameKind       `json:"kind"`
	ID          uint64          `json:"id,omitempty"`
	Op          string          `json:"op,omitempty"`
	Worker      int             `json:"worker,omitempty"`
	Body        json.RawMessage `json:"body,omitempty"`
	Error       string          `json:"error,omitempty"`
	Unsupported bool            `json:"unsupported,omitempty"`
}

// A remoteError is a handler's failure. errors.ErrUnsupported survives the trip.
type remoteError struct {
	message     string
	unsupported bool
}

func (e *remoteError) Error() string { return e.message }

func (e *remoteError) Is(target error) bool { return e.unsupported && target == errors.ErrUnsupported }

var errTooLarge = fmt.Errorf("message is over the limit of %d MiB", MaxFrame>>20)

// A sender writes whole frames from any goroutine.
type sender struct {
	mu sync.Mutex
	w  io.Writer
}

func (s *sender) send(f frame) error {
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	if len(data) >= MaxFrame {
		return errTooLarge
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, err = s.w.Write(append(data, '\n'))
	return err
}

func newScanner(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 0, 64<<10), MaxFrame)
	return lines
}

// receive returns the next frame, or io.EOF.
func receive(lines *bufio.Scanner) (frame, error) {
	var f frame
	if !lines.Scan() {
		switch err := lines.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return f, errTooLarge
		case err != nil:
			return f, err
		}
		return f, io.EOF
	}
	if err := json.Unmarshal(lines.Bytes(), &f); err != nil || f.Kind == "" {
		return f, fmt.Errorf("not a message of tare's protocol: %.60q", lines.Bytes())
	}
	return f, nil
}
