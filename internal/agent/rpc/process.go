package rpc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// A Tail keeps the end of what is written to it, for error messages.
type Tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	const keep = 4 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	if extra := len(t.text) - keep; extra > 0 {
		t.text = t.text[:copy(t.text, t.text[extra:])]
	}
	return len(p), nil
}

// String returns the text kept, without surrounding space.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.TrimSpace(string(t.text))
}

// A process is a child's standard input and output as one stream.
type process struct {
	io.WriteCloser
	out    *os.File
	cmd    *exec.Cmd
	stderr Tail
	exited chan struct{} // err is set before it closes
	err    error
}

// Spawn starts cmd and returns its standard input and output as a stream for
// Dial. A child that fails ends the stream with its status and the end of its standard error.
// Close ends its input and waits for it, killing it after a few seconds.
func Spawn(cmd *exec.Cmd) (io.ReadWriteCloser, error) {
	p := &process{cmd: cmd, exited: make(chan struct{})}
	out, childOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childOut.Close()
	p.out, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = out, childOut, &p.stderr, time.Second
	if p.WriteCloser, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, out.Close())
	}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) Read(b []byte) (int, error) {
	n, err := p.out.Read(b)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	select {
	case <-p.exited:
	case <-time.After(2 * time.Second):
		return n, err
	}
	switch stderr := p.stderr.String(); {
	case p.err == nil:
		return n, err
	case stderr != "":
		return n, fmt.Errorf("%w: %s", p.err, stderr)
	}
	return n, p.err
}

func (p *process) Close() error {
	_ = p.WriteCloser.Close() // Wait may have closed it already.
	select {
	case <-p.exited:
	case <-time.After(drainTime + time.Second):
		_ = p.cmd.Process.Kill() // It may have just ended.
		<-p.exited
	}
	return p.out.Close()
}
