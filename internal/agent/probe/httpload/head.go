package httpload

import (
	"bytes"
	"errors"
	"fmt"
)

// maxHead bounds the start line and headers of a message.
const maxHead = 16 << 10

const (
	statusSwitching   = 101
	statusOK          = 200
	statusNoContent   = 204
	statusNotModified = 304
)

var (
	lineEnd = []byte("\r\n")
	headEnd = []byte("\r\n\r\n")

	errLongHead = fmt.Errorf("the headers are longer than %d bytes", maxHead)
)

// A headReader gathers the head of a message. It copies only one that comes in pieces.
type headReader struct{ partial []byte }

// feed returns the head, once it is whole, and the bytes that follow it.
func (h *headReader) feed(p []byte) (head, rest []byte, err error) {
	if len(h.partial) > 0 {
		h.partial = append(h.partial, p...)
		p = h.partial
	}
	end := bytes.Index(p[:min(len(p), maxHead)], headEnd)
	switch {
	case end >= 0:
		h.partial = h.partial[:0]
		return p[:end+len(lineEnd)], p[end+len(headEnd):], nil
	case len(p) >= maxHead:
		return nil, nil, errLongHead
	case len(h.partial) == 0:
		h.partial = append(h.partial, p...)
	}
	return nil, nil, nil
}

// framing is what a message's headers say of its end.
type framing struct {
	length int64 // negative if not given
	last   bool
}

func readFraming(head []byte) (framing, error) {
	f := framing{length: -1}
	for len(head) > 0 {
		var line []byte
		line, head, _ = bytes.Cut(head, lineEnd[1:])
		if value, ok := header(line, "content-length:"); ok {
			length, ok := number(value)
			if !ok || f.length >= 0 && f.length != length {
				return f, errors.New("the Content-Length is not one number")
			}
			f.length = length
		} else if value, ok := header(line, "connection:"); ok {
			f.last = f.last || bytes.EqualFold(value, []byte("close"))
		} else if _, ok := header(line, "transfer-encoding:"); ok {
			return f, errors.New("it has a Transfer-Encoding, so something on the path rewrites it")
		}
	}
	return f, nil
}

// header returns a line's value if it has this name, which is in lower case.
func header(line []byte, name string) ([]byte, bool) {
	const lower = 0x20
	if len(line) < len(name) || line[0]|lower != name[0] || !bytes.EqualFold(line[:len(name)], []byte(name)) {
		return nil, false
	}
	return bytes.TrimSpace(line[len(name):]), true
}

func number(digits []byte) (n int64, ok bool) {
	for _, d := range digits {
		if d < '0' || d > '9' {
			return 0, false
		}
		n = 10*n + int64(d-'0')
	}
	return n, len(digits) > 0 && len(digits) <= 18
}
