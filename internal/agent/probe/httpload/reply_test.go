package httpload

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

const (
	okHead      = "HTTP/1.1 200 OK\r\n"
	chunkedHead = okHead + "Transfer-Encoding: chunked\r\n\r\n"
)

// An ending is how a reply's bytes end.
type ending string

const (
	isWhole     ending = "whole"
	endsByClose ending = "whole once the server closes"
	isCutShort  ending = "cut short"
	isRefused   ending = "refused"
)

var replies = []struct {
	text string
	ends ending
	want Reply
}{
	{okHead + "Content-Length: 2\r\n\r\nhi", isWhole, Reply{Status: 200}},
	{"HTTP/1.1 404\ncontent-length:0\n\n", isWhole, Reply{Status: 404}},
	{okHead + "Content-Length: 0\r\nConnection: x, Close\r\n\r\n", isWhole, Reply{200, true}},
	{"HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", isWhole, Reply{200, true}},
	{"HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 0\r\n\r\n", isWhole, Reply{Status: 200}},
	{
		chunkedHead + "2;a=b\r\nhi\r\n00A \r\n0\r\n\r\n12345\r\n0\r\nSum: 1\r\nMore: 2\r\n\r\n",
		isWhole, Reply{Status: 200},
	},
	{okHead + "Content-Length: 1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", isWhole, Reply{Status: 200}},
	{"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 Hints\r\nContent-Length: 9\r\n\r\nHTTP/1.1 204 None\r\n\r\n",
		isWhole, Reply{Status: 204}},
	{"HTTP/1.1 304 Same\r\nContent-Length: 99\r\n\r\n", isWhole, Reply{Status: 304}},
	{"HTTP/1.1 101 Switching\r\n\r\n", isWhole, Reply{101, true}},
	{okHead + "Set-Cookie: " + strings.Repeat("x", 40_000) +
		"\r\nContent-Length: 0\r\n\r\n", isWhole, Reply{Status: 200}},
	{okHead + "\r\nall the rest", endsByClose, Reply{200, true}},
	{okHead + "Transfer-Encoding: gzip\r\nContent-Length: 1\r\n\r\nxyz", endsByClose, Reply{200, true}},
	{okHead + "Content-Length: 3\r\n\r\nhi", isCutShort, Reply{}},
	{chunkedHead + "2\r\nhi\r\n0\r\n", isCutShort, Reply{}},
	{"HTTP/1.1 100 Go\r\n\r\n", isCutShort, Reply{}},
	{okHead, isCutShort, Reply{}},
	{okHead + "Content-Length: 2\r\nContent-Length: 3\r\n\r\nhi", isRefused, Reply{}},
	{okHead + "Content-Length: -2\r\n\r\n", isRefused, Reply{}},
	{chunkedHead + "1\r\nhi\r\n0\r\n\r\n", isRefused, Reply{}},
	{chunkedHead + "ffffffffffffffff\r\n", isRefused, Reply{}},
	{chunkedHead + "\x10\r\n\r\n", isRefused, Reply{}},
	{"HTTP/1.1 2000\r\n\r\n", isRefused, Reply{}},
	{"\x15\x03\x01\x00\x02", isRefused, Reply{}},
}

// readInPieces also returns how many bytes it had fed when the reply was whole.
func readInPieces(r *ReplyReader, message []byte, size int) (_ Reply, _ ending, fed int) {
	r.Reset()
	for piece := range slices.Chunk(message, size) {
		fed += len(piece)
		if reply, whole, err := r.Feed(piece); err != nil {
			return Reply{}, isRefused, fed
		} else if whole {
			return reply, isWhole, fed
		}
	}
	if reply, whole := r.Closed(); whole {
		return reply, endsByClose, fed
	}
	return Reply{}, isCutShort, fed
}

func TestOrdinaryRepliesEndWithTheirLastByte(t *testing.T) {
	var r ReplyReader // One reader serves them all, as on a kept connection.
	for _, c := range replies {
		for _, size := range []int{1, 7, 1 << 20} {
			got, ends, fed := readInPieces(&r, []byte(c.text), size)
			if got != c.want || ends != c.ends || ends == isWhole && fed != len(c.text) {
				t.Errorf("%.80q in pieces of %d: %+v, %s after %d bytes", c.text, size, got, ends, fed)
			}
		}
	}
	head := ReplyReader{HeadOnly: true}
	for _, text := range []string{chunkedHead, okHead + "Content-Length: 5\r\n\r\n", okHead + "\r\n"} {
		if got, ends, _ := readInPieces(&head, []byte(text), 1); ends != isWhole || got.Last {
			t.Errorf("%q after HEAD: %+v, %s", text, got, ends)
		}
	}
	if got, _, _ := readInPieces(&head, []byte(okHead+"\r\nstray"), 99); !got.Last {
		t.Error("a connection with stray bytes is kept")
	}
	for _, endless := range []string{okHead + strings.Repeat("x", 1<<20), strings.Repeat("HTTP/1.1 100\n\n", 1<<16)} {
		if _, ends, _ := readInPieces(&r, []byte(endless), 4096); ends != isRefused {
			t.Errorf("an endless head is %s", ends)
		}
	}
}

func TestReadingAChunkedReplyAllocatesNothing(t *testing.T) {
	var r ReplyReader
	reply := []byte(okHead + "Connection: keep-alive\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n")
	if n := testing.AllocsPerRun(100, func() {
		r.Reset()
		if _, whole, err := r.Feed(reply); !whole || err != nil {
			t.Fatal(whole, err)
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

// A reply is read alike however it is cut up. Where net/http reads it too, both find the same status and end.
func FuzzOrdinaryReply(f *testing.F) {
	for _, c := range replies {
		f.Add([]byte(c.text[:min(len(c.text), 200)]), uint8(3))
	}
	f.Fuzz(func(t *testing.T, message []byte, step uint8) {
		want, wantEnds, length := readInPieces(new(ReplyReader), message, 1)
		if got, ends, _ := readInPieces(new(ReplyReader), message, int(step)+2); got.Status != want.Status ||
			ends != wantEnds {
			t.Fatalf("in pieces %+v, %s; byte by byte %+v, %s", got, ends, want, wantEnds)
		}
		// net/http joins folded lines, which are obsolete, and ignores the chunks of HTTP/1.0.
		if wantEnds != isWhole || !bytes.HasPrefix(message, []byte("HTTP/1.1")) ||
			bytes.Contains(message, []byte("\n ")) || bytes.Contains(message, []byte("\n\t")) {
			return
		}
		source := bufio.NewReader(bytes.NewReader(message))
		response, err := http.ReadResponse(source, nil)
		if err != nil || response.StatusCode < 200 {
			return
		}
		if _, err := io.Copy(io.Discard, response.Body); err != nil {
			return
		}
		if rest, _ := io.ReadAll(source); response.StatusCode != want.Status || len(message)-len(rest) != length {
			t.Fatalf("%+v in %d bytes; net/http: %d in %d", want, length, response.StatusCode, len(message)-len(rest))
		}
	})
}
