package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"sync"
)

// maxLine bounds one line, and with it what a damaged file can make us hold.
const maxLine = 64 << 20

var (
	byteOrderMark = []byte("\xef\xbb\xbf")
	opening       = regexp.MustCompile(`^\s*\{\s*"header"\s*:`)
)

// Recognise reports whether a file that starts so is a run file.
func Recognise(start []byte) bool { return opening.Match(bytes.TrimPrefix(start, byteOrderMark)) }

// Read reads a run file. A last line that was cut short is left out; damage
// anywhere else is an error. name is for messages.
func Read(name string, r io.Reader) (*Run, error) {
	run := &Run{File: name}
	if err := run.read(r, decodeWhole, run.Add); err != nil {
		return nil, err
	}
	return run, nil
}

func decodeWhole(text []byte) (line Line, err error) {
	err = json.Unmarshal(text, &line)
	return line, err
}

// A pending line is one that has been read, and then decoded.
type pending struct {
	number int
	text   []byte
	line   Line
	err    error
}

// chunkLines is how many lines are decoded side by side.
const chunkLines = 256

func (r *Run) read(in io.Reader, decode func([]byte) (Line, error), add func(Line)) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(make([]byte, 0, 1<<20), maxLine)
	var damage error
	chunk := make([]pending, chunkLines)
	for number, n := 0, chunkLines; n == chunkLines; {
		for n = 0; n < chunkLines && lines.Scan(); {
			number++
			if text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), byteOrderMark)); len(text) > 0 {
				chunk[n].number, chunk[n].text = number, append(chunk[n].text[:0], text...)
				n++
			}
		}
		decodeAll(chunk[:n], decode)
		for _, p := range chunk[:n] {
			if damage != nil {
				return damage
			}
			if _, broken := errors.AsType[*json.SyntaxError](p.err); broken {
				if damage = fmt.Errorf("%s:%d: damaged line: %w", r.File, p.number, p.err); !cutShort(p.text) {
					return damage
				}
				continue
			}
			if err := r.admit(p.line, p.err); err != nil {
				return fmt.Errorf("%s:%d: %w", r.File, p.number, err)
			}
			add(p.line)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("read %s: %w", r.File, err)
	}
	if r.Format == 0 {
		return fmt.Errorf("%s: no whole header line, so the run saved nothing", r.File)
	}
	return nil
}

func decodeAll(chunk []pending, decode func([]byte) (Line, error)) {
	var workers sync.WaitGroup
	for part := range slices.Chunk(chunk, 1+len(chunk)/runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := range part {
				part[i].line, part[i].err = decode(part[i].text)
			}
		})
	}
	workers.Wait()
}

// cutShort reports whether text is the start of a good line. A crash can leave
// zeros after it.
func cutShort(text []byte) bool {
	err := json.NewDecoder(bytes.NewReader(bytes.TrimRight(text, "\x00"))).Decode(new(json.RawMessage))
	return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}

// admit checks that a line may come next, given the error of decoding it.
func (r *Run) admit(line Line, decoding error) error {
	switch h := line.Header; {
	case h != nil && h.Format > Format:
		return fmt.Errorf("format %d, from tare %s, is newer than this tare reads (%d); upgrade tare", h.Format, h.Version, Format)
	case decoding != nil:
		return decoding
	case h == nil && r.Format == 0:
		return errors.New("not a run file: it must start with a header")
	case h != nil && r.Format != 0:
		return errors.New("a second run starts here; give each run as a file of its own")
	case h != nil && h.Format < 1:
		return errors.New("the header has no format version")
	}
	return nil
}
