package httpload

import (
	"bytes"
	"errors"
	"fmt"
)

// maxReplyHead bounds the heads of a reply together, and each run of trailers. Real cookies and policies are long.
const maxReplyHead = 256 << 10

// A Reply is what the head of the final reply to a request says.
type Reply struct {
	Status int
	// Last is set where the connection can carry no further request.
	Last bool
}

// A ReplyReader finds the end of any HTTP/1 reply (RFC 9112, section 6.3), however it is cut up.
// Its errors hold none of the reply's text, which may repeat a secret of the request.
type ReplyReader struct {
	// HeadOnly is set for the replies to HEAD, which have no body whatever they say.
	HeadOnly bool

	progress
	// partial is the start of a line that came in pieces.
	partial, location []byte
}

// progress is how far one reply has been read.
type progress struct {
	Reply
	part part
	// framingBytes have been read since the last of the body's.
	framingBytes int
	// left is what is still to come of the body or the chunk.
	left                                   int64
	hasLength, encoded, chunked, keepAlive bool
	isOld                                  bool // HTTP/1.0
}

type part int

const (
	statusLine part = iota
	headerLines
	sizedBody
	openBody // until the server closes
	chunkSize
	chunkData
	chunkEnd
	trailerLines
	replyEnd
)

// Reset forgets any part of a reply.
func (r *ReplyReader) Reset() {
	r.progress, r.partial, r.location = progress{}, r.partial[:0], r.location[:0]
}

// Location returns that header of the reply, if it has one.
func (r *ReplyReader) Location() string { return string(r.location) }

// Feed takes the next bytes, and says when the reply is whole. Bytes beyond its end make it the Last.
func (r *ReplyReader) Feed(p []byte) (_ Reply, whole bool, err error) {
	for len(p) > 0 && r.part != replyEnd && err == nil {
		if r.part == sizedBody || r.part == chunkData || r.part == openBody {
			p = r.skipBody(p)
		} else {
			p, err = r.takeLine(p)
		}
	}
	if err != nil || r.part != replyEnd {
		return Reply{}, false, err
	}
	r.Last = r.Last || len(p) > 0
	return r.Reply, true, nil
}

// Closed says whether the reply is whole now that the server has closed in good order.
func (r *ReplyReader) Closed() (_ Reply, whole bool) { return r.Reply, r.part == openBody }

func (r *ReplyReader) skipBody(p []byte) (rest []byte) {
	if r.part == openBody {
		return nil
	}
	n := min(r.left, int64(len(p)))
	r.left, r.framingBytes = r.left-n, 0
	switch {
	case r.left > 0:
	case r.part == chunkData:
		r.part = chunkEnd
	default:
		r.part = replyEnd
	}
	return p[n:]
}

var (
	errNotHTTP       = errors.New("it is not HTTP/1")
	errLongReplyHead = fmt.Errorf("its headers are longer than %d bytes", maxReplyHead)
	errBadChunk      = errors.New("its chunks are not as long as they say")
)

func (r *ReplyReader) takeLine(p []byte) (rest []byte, err error) {
	line, rest, isWhole := bytes.Cut(p, lineEnd[1:])
	if r.framingBytes += len(p) - len(rest); r.framingBytes > maxReplyHead {
		return nil, errLongReplyHead
	}
	if !isWhole || len(r.partial) > 0 {
		r.partial = append(r.partial, line...)
		line = r.partial
	}
	const start = "HTTP/1."
	if n := min(len(line), len(start)); r.part == statusLine && string(line[:n]) != start[:n] {
		return nil, errNotHTTP // Another protocol may never end its line.
	}
	if !isWhole {
		return nil, nil
	}
	r.partial = r.partial[:0]
	return rest, r.readLine(bytes.TrimSuffix(line, lineEnd[:1]))
}

func (r *ReplyReader) readLine(line []byte) error {
	switch {
	case r.part == statusLine:
		return r.readStatus(line)
	case r.part == headerLines && len(line) > 0:
		return r.readHeader(line)
	case r.part == headerLines:
		r.endHead()
	case r.part == chunkSize:
		return r.readChunkSize(line)
	case r.part == chunkEnd && len(line) > 0:
		return errBadChunk
	case r.part == chunkEnd:
		r.part = chunkSize
	case len(line) == 0:
		r.part = replyEnd
	}
	return nil
}

func (r *ReplyReader) readStatus(line []byte) error {
	const version, code = len("HTTP/1.1 "), len("HTTP/1.1 200")
	if len(line) < code || line[version-1] != ' ' || len(line) > code && line[code] != ' ' {
		return errNotHTTP
	}
	status, ok := number(line[version:code])
	if !ok || status < 100 {
		return errors.New("it has no status code")
	}
	r.progress = progress{
		Reply: Reply{Status: int(status)}, part: headerLines, framingBytes: r.framingBytes,
		isOld: line[version-2] == '0',
	}
	return nil
}

func (r *ReplyReader) readHeader(line []byte) error {
	if value, ok := header(line, "content-length:"); ok {
		length, ok := number(value)
		if !ok || r.hasLength && r.left != length {
			return errors.New("its Content-Length is not one number")
		}
		r.left, r.hasLength = length, true
	} else if value, ok := header(line, "transfer-encoding:"); ok {
		r.encoded, r.chunked = true, isWord(value[bytes.LastIndexByte(value, ',')+1:], "chunked")
	} else if value, ok := header(line, "connection:"); ok {
		for len(value) > 0 {
			var option []byte
			option, value, _ = bytes.Cut(value, []byte(","))
			r.Last, r.keepAlive = r.Last || isWord(option, "close"), r.keepAlive || isWord(option, "keep-alive")
		}
	} else if value, ok := header(line, "location:"); ok {
		r.location = append(r.location[:0], value...)
	}
	return nil
}

func isWord(text []byte, word string) bool {
	return bytes.EqualFold(bytes.TrimSpace(text), []byte(word))
}

func (r *ReplyReader) endHead() {
	r.Last = r.Last || r.isOld && !r.keepAlive
	switch {
	case r.Status == statusSwitching:
		r.part, r.Last = replyEnd, true
	case r.Status < statusOK:
		r.part = statusLine // The final reply is yet to come.
	case r.HeadOnly || r.Status == statusNoContent || r.Status == statusNotModified:
		r.part = replyEnd
	case r.chunked:
		r.part = chunkSize
	case r.encoded || !r.hasLength:
		r.part, r.Last = openBody, true
	case r.left == 0:
		r.part = replyEnd
	default:
		r.part = sizedBody
	}
}

func (r *ReplyReader) readChunkSize(line []byte) error {
	digits, _, _ := bytes.Cut(line, []byte(";"))
	digits = bytes.TrimRight(digits, " \t")
	if r.left = 0; len(digits) == 0 {
		return errBadChunk
	}
	for _, d := range digits {
		value := bytes.IndexByte([]byte("0123456789abcdef"), d|0x20)
		if d < '0' || value < 0 || r.left >= 1<<58 {
			return errBadChunk
		}
		r.left = r.left<<4 | int64(value)
	}
	if r.part = chunkData; r.left == 0 {
		r.part = trailerLines
	}
	return nil
}
