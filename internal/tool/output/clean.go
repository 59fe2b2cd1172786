package output

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"tare/internal/text"
)

// maxLines is the most lines that a text may have.
const maxLines = 3_000_000

// A processLog is what one process printed. Lines end in "\n"; a carriage return
// within a line, as progress displays use, is kept.
type processLog struct {
	pod  string // from kubectl's prefix; empty where there is none
	text string
}

var (
	colourCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	// Joined files have a byte order mark each, a terminal can double the return,
	// and text that is copied from a web page has no-break and zero-width spaces.
	invisibles = strings.NewReplacer("\ufeff", "", "\u200b", "", "\u00a0", " ", "\u202f", " ", "\u2007", " ",
		"\r\r\n", "\n", "\r\n", "\n")
)

// clean undoes line ends, colour codes and line prefixes. It returns one log,
// unless the prefixes show that those of several containers were merged.
func clean(printed string, formats []Format) ([]processLog, error) {
	printed = strings.Trim(printed, "\x00\x1a")
	if strings.ContainsRune(printed, 0) {
		return nil, errors.New("binary or damaged data, not text; " +
			"if it is UTF-16 with no byte order mark, save it as UTF-8")
	}
	printed = invisibles.Replace(printed)
	if !strings.Contains(printed, "\n") {
		printed = strings.ReplaceAll(printed, "\r", "\n")
	}
	if strings.Count(printed, "\n") > maxLines {
		return nil, fmt.Errorf("more lines than the limit of %d", maxLines)
	}
	printed = text.Escape(colourCode.ReplaceAllString(printed, ""))
	if slices.ContainsFunc(formats, func(f Format) bool { return f.isBareTable(printed) }) {
		return []processLog{{text: printed}}, nil
	}
	logs := splitLogs(printed)
	if len(logs) > MaxResults {
		return nil, fmt.Errorf("more merged logs than the limit of %d", MaxResults)
	}
	return logs, nil
}

// isBareTable reports whether a text is a table whose header has no prefix. What
// looks like one in a row, such as a time, is then its first cell.
func (f Format) isBareTable(printed string) bool {
	if f.Header == nil {
		return false
	}
	header := f.Header(printed)
	return header != "" && findContainers(header).strip(header).text == header
}
