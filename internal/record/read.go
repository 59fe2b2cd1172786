package record

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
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
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 0, 1<<20), maxLine)
	var damage error
	for number := 1; lines.Scan(); number++ {
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), byteOrderMark))
		if len(text) == 0 {
			continue
		}
		if damage != nil {
			return nil, damage
		}
		var line Line
		err := json.Unmarshal(text, &line)
		if _, cut := errors.AsType[*json.SyntaxError](err); cut {
			damage = fmt.Errorf("%s:%d: damaged line: %w", name, number, err)
			continue
		}
		if err := errors.Join(run.admit(line), err); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		run.Add(line)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if run.Format == 0 {
		return nil, fmt.Errorf("%s: no whole header line, so the run saved nothing", name)
	}
	return run, nil
}

// admit checks that a line may come next.
func (r *Run) admit(line Line) error {
	switch h := line.Header; {
	case h == nil && r.Format == 0:
		return errors.New("not a run file: it must start with a header")
	case h != nil && r.Format != 0:
		return errors.New("a second run starts here; give each run as a file of its own")
	case h != nil && h.Format > Format:
		return fmt.Errorf("format %d, from tare %s, is newer than this tare reads (%d); upgrade tare", h.Format, h.Version, Format)
	case h != nil && h.Format < 1:
		return errors.New("the header has no format version")
	}
	return nil
}
