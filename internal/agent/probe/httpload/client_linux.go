package httpload

import (
	"bytes"
	"context"
	"errors"

	"tare/internal/agent/probe/ask"
)

const (
	statusOK          = 200
	statusNoContent   = 204
	statusNotModified = 304
)

// Run is the client of one trial. It calls hold once its connections are open.
// A reply is good if it has the status 200 and a body of the right size, all
// of which is copied out of the socket.
func Run(ctx context.Context, r ClientRequest, hold func() error) (ask.Tally, error) {
	config, err := r.TLS()
	if err != nil {
		return ask.Tally{}, err
	}
	request := "GET /" + FileName(r.Token) + " HTTP/1.1\r\nHost: " + Host + "\r\n"
	if !r.KeepAlive {
		request += "Connection: close\r\n"
	}
	return ask.RunTCP(ctx, r.Spec, ask.Protocol{
		TLS: config,
		NewDialogue: func() ask.Dialogue {
			return &dialogue{request: []byte(request + "\r\n"), size: r.Size, once: !r.KeepAlive}
		},
	}, hold)
}

type dialogue struct {
	request []byte
	size    int64
	once    bool

	head   headReader
	reply  ask.Reply
	inBody bool
	left   int64
}

func (d *dialogue) Request() []byte {
	d.head.partial, d.inBody = d.head.partial[:0], false
	return d.request
}

func (d *dialogue) Feed(p []byte) (ask.Reply, bool, error) {
	if !d.inBody {
		head, rest, err := d.head.feed(p)
		if head != nil {
			err = d.readHead(head)
		}
		if head == nil || err != nil {
			return ask.Reply{}, false, err
		}
		p, d.inBody = rest, true
	}
	if d.left -= int64(len(p)); d.left < 0 {
		return ask.Reply{}, false, errors.New("it is longer than its Content-Length")
	}
	return d.reply, d.left == 0, nil
}

func (d *dialogue) readHead(head []byte) error {
	const version, code = len("HTTP/1.1 "), len("HTTP/1.1 200")
	if len(head) <= code || !bytes.HasPrefix(head, []byte("HTTP/1.")) || head[version-1] != ' ' || head[code] > ' ' {
		return errors.New("it is not HTTP/1")
	}
	status, ok := number(head[version:code])
	if !ok {
		return errors.New("it has no status code")
	}
	f, err := readFraming(head)
	switch {
	case err != nil:
		return err
	case status == statusNoContent || status == statusNotModified:
		f.length = 0
	case f.length < 0:
		return errors.New("it has no Content-Length")
	}
	d.left, d.reply = f.length, ask.Reply{Code: ask.Code(status), Good: status == statusOK, Last: f.last || d.once}
	if d.reply.Good && f.length != d.size {
		d.reply.Code, d.reply.Good = ask.Wrong, false
	}
	return nil
}
