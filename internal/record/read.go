package record

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"tare/internal/text"
)

const (
	// maxLine bounds one line, and with it the memory that a damaged file can take.
	maxLine = 64 << 20
	// chunkLines is how many lines are decoded in parallel.
	chunkLines = 1024
)

var (
	headerStart = regexp.MustCompile(`^[\s\[]*\{\s*"header"\s*:`)
	trialStart  = regexp.MustCompile(`"trial": ?\{"subject":`)
)

// Recognise reports whether a text that starts so is a run file. One that has
// lost its header is known by its trials, so that Read can refuse it.
func Recognise(start []byte) bool { return headerStart.Match(start) || trialStart.Match(start) }

// Read reads a run file. A last line that was cut short is left out; damage
// anywhere else is an error. name is for messages.
func Read(name string, r io.Reader) (*Run, error) {
	run := &Run{File: name}
	decode := func(data []byte) (line Line, err error) {
		err = json.Unmarshal(data, &line)
		return line, err
	}
	if err := run.read(r, decode, func(Line) {}); err != nil {
		return nil, err
	}
	return run, nil
}

// A numberedLine is a line of the file, before and after it is decoded.
type numberedLine struct {
	number int
	data   []byte
	line   Line
	err    error
}

// read adds every line of a file, and calls afterTrial when it has added a trial.
func (r *Run) read(in io.Reader, decode func([]byte) (Line, error), afterTrial func(Line)) error {
	lines := bufio.NewScanner(text.NewReader(in))
	lines.Buffer(make([]byte, 0, 1<<20), maxLine)
	var cut error // A line that was cut short is damage only if another follows it.
	var trials trialLog
	// Each chunk's trials are put by and joined at the end. One growing slice would be copied five times over.
	var earlier [][]Trial
	chunk := make([]numberedLine, chunkLines)
	for number, n := 0, chunkLines; n == chunkLines; {
		for n = 0; n < chunkLines && lines.Scan(); {
			number++
			if data := bytes.TrimSpace(lines.Bytes()); len(data) > 0 {
				chunk[n].number, chunk[n].data = number, append(chunk[n].data[:0], data...)
				n++
			}
		}
		decodeAll(chunk[:n], decode)
		for _, next := range chunk[:n] {
			if cut != nil {
				return cut
			}
			if errors.Is(next.err, io.ErrUnexpectedEOF) {
				cut = fmt.Errorf("%s:%d: damaged line: it is cut short, or the file was reformatted; "+
					"a run file has one whole JSON object on each line", r.File, next.number)
				continue
			}
			if err := r.addChecked(next, &trials); err != nil {
				return fmt.Errorf("%s:%d: %w", r.File, next.number, err)
			}
			if next.line.Trial != nil {
				afterTrial(next.line)
			}
		}
		earlier, r.Trials = append(earlier, r.Trials), make([]Trial, 0, n)
	}
	r.Trials = slices.Concat(earlier...)
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s: %w", r.File, err)
	}
	if r.Format == 0 {
		return fmt.Errorf("%s: no whole header line, so the run saved nothing", r.File)
	}
	return nil
}

func decodeAll(chunk []numberedLine, decode func([]byte) (Line, error)) {
	var workers sync.WaitGroup
	for part := range slices.Chunk(chunk, 1+len(chunk)/runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			for i := range part {
				// A crash can leave zeros at the end of a file.
				data := bytes.TrimRight(part[i].data, "\x00")
				if !utf8.Valid(data) {
					data = []byte(text.QuoteEscapes(text.Escape(string(data))))
				}
				part[i].line, part[i].err = decode(data)
			}
		})
	}
	workers.Wait()
}

// addChecked adds a line if it may come next.
func (r *Run) addChecked(next numberedLine, trials *trialLog) error {
	switch h := next.line.Header; {
	case h != nil && h.Format > Format:
		return fmt.Errorf("format %d, from tare %s, is newer than this tare reads (%d); upgrade tare",
			h.Format, h.Version, Format)
	case next.err != nil:
		return fmt.Errorf("damaged line: %w", next.err)
	case h == nil && r.Format == 0:
		return errors.New("a run file must start with a header, and this one has lost it; restore the file")
	case h != nil && r.Format != 0:
		return errors.New("a second run starts here; give each run as a file of its own")
	case h != nil && h.Format < 1:
		return errors.New("the header has no format version")
	case r.End != nil && (next.line.Trial != nil || next.line.End != nil):
		return fmt.Errorf("this line follows the end of the run; %s", oneRunPerFile)
	}
	r.Add(next.line)
	switch {
	case next.line.Trial != nil:
		return trials.add(r, &r.Trials[len(r.Trials)-1], next.number)
	case next.line.End != nil:
		return trials.checkEnd(r.End)
	}
	return nil
}
