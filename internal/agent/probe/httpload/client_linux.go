package httpload

import (
	"bytes"
	"context"
	"errors"

	"tare/internal/agent/probe/ask"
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
		NewCodec: func() ask.Codec {
			return &codec{request: []byte(request + "\r\n"), size: r.Size, once: !r.KeepAlive}
		},
	}, hold)
}

type codec struct {
	request []byte
	size    int64
	once    bool

	head   headReader
	reply  ask.Reply
	inBody bool
	left   int64
}

func (c *codec) Request() []byte {
	c.head.partial, c.inBody = c.head.partial[:0], false
	return c.request
}

func (c *codec) Feed(p []byte) (ask.Reply, bool, error) {
	if !c.inBody {
		head, rest, err := c.head.feed(p)
		if head != nil {
			err = c.readHead(head)
		}
		if head == nil || err != nil {
			return ask.Reply{}, false, err
		}
		p, c.inBody = rest, true
	}
	c.left -= int64(len(p))
	if c.left < 0 {
		return ask.Reply{}, false, errors.New("it is longer than its Content-Length")
	}
	return c.reply, c.left == 0, nil
}

func (c *codec) readHead(head []byte) error {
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
	c.left, c.reply = f.length, ask.Reply{Code: ask.Code(status), Good: status == statusOK, Last: f.last || c.once}
	if c.reply.Good && f.length != c.size {
		c.reply.Code, c.reply.Good = ask.Wrong, false
	}
	return nil
}
