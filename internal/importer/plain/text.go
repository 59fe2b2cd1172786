// Package plain recovers what a program printed from the file that it ended up
// in: it undoes encodings, line ends, colour codes and log prefixes, and finds
// the JSON documents among other text. It knows nothing of any one tool.
package plain

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// MaxLines is the most lines that a text may have.
const MaxLines = 3_000_000

// An Output is what one process printed. Lines end in "\n"; a carriage return
// within a line, as progress displays use, is kept.
type Output struct {
	Pod  string // from kubectl's prefix; empty where there is none
	Text string
}

var (
	escape    = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	podPrefix = regexp.MustCompile(`^\[pod/([^/\]]+)/[^\]]+\] ?`)
	// The second half is how container runtimes mark a line in their own logs.
	timestamp = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)(?: std(?:out|err) F)?(?: |\n|$)`)
)

// Decode returns the outputs in a file: one, unless kubectl has merged the
// logs of several containers.
func Decode(data []byte) ([]Output, error) {
	if enc := encodingOf(data); enc != nil {
		decoded, err := enc.NewDecoder().Bytes(data)
		if err != nil {
			return nil, err
		}
		data = decoded
	}
	text := strings.Trim(string(data), "\x00\x1a")
	if strings.ContainsRune(text, 0) {
		return nil, errors.New("binary data, not text")
	}
	// Joined files have a byte order mark each, and a terminal can double the return.
	text = strings.NewReplacer("\ufeff", "", "\r\r\n", "\n", "\r\n", "\n").Replace(text)
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	if strings.Count(text, "\n") > MaxLines {
		return nil, fmt.Errorf("more lines than the limit of %d", MaxLines)
	}
	return split(escape.ReplaceAllString(text, "")), nil
}

// encodingOf returns nil for UTF-8.
func encodingOf(data []byte) encoding.Encoding {
	wide := len(data) >= 4
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), wide && data[0] != 0 && data[1] == 0 && data[3] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), wide && data[0] == 0 && data[1] != 0 && data[2] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case utf8.Valid(data), bytes.HasPrefix(data, []byte("\ufeff")):
		return nil
	}
	return charmap.Windows1252
}

// split sorts lines by their container, and strips prefixes and timestamps.
func split(text string) []Output {
	var outputs []Output
	var texts []*strings.Builder
	index := map[string]int{}
	for line := range strings.Lines(text) {
		prefix, pod := "", ""
		if strings.HasPrefix(line, "[pod/") {
			if m := podPrefix.FindStringSubmatch(line); m != nil {
				prefix, pod, line = strings.TrimSpace(m[0]), m[1], line[len(m[0]):]
			}
		}
		if len(line) > 10 && line[10] == 'T' {
			line = line[len(strings.TrimSuffix(timestamp.FindString(line), "\n")):]
		}
		i, known := index[prefix]
		if !known {
			i = len(outputs)
			index[prefix] = i
			outputs, texts = append(outputs, Output{Pod: pod}), append(texts, new(strings.Builder))
		}
		texts[i].WriteString(line)
	}
	for i := range outputs {
		outputs[i].Text = texts[i].String()
	}
	return outputs
}
