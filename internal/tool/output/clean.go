package output

import (
	"errors"
	"fmt"
	"regexp"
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
	podPrefix  = regexp.MustCompile(`^\[pod/([^/\]]+)/[^\]]+\] ?`)
	// The second half is how container runtimes mark a line in their own logs.
	timestamp = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)` +
		`(?: std(?:out|err) F)?(?: |\n|$)`)
)

// clean undoes line ends, colour codes and log prefixes. It returns one log,
// unless kubectl has merged those of several containers.
func clean(printed string) ([]processLog, error) {
	printed = strings.Trim(printed, "\x00\x1a")
	if strings.ContainsRune(printed, 0) {
		return nil, errors.New("binary or damaged data, not text; " +
			"if it is UTF-16 with no byte order mark, save it as UTF-8")
	}
	// Joined files have a byte order mark each, a terminal can double the
	// return, and text that is copied from a web page has no-break spaces.
	printed = strings.NewReplacer("\ufeff", "", "\u00a0", " ", "\r\r\n", "\n", "\r\n", "\n").Replace(printed)
	if !strings.Contains(printed, "\n") {
		printed = strings.ReplaceAll(printed, "\r", "\n")
	}
	if strings.Count(printed, "\n") > maxLines {
		return nil, fmt.Errorf("more lines than the limit of %d", maxLines)
	}
	return splitByContainer(text.Escape(colourCode.ReplaceAllString(printed, ""))), nil
}

// splitByContainer sorts lines by their container, and strips prefixes and timestamps.
func splitByContainer(printed string) []processLog {
	var logs []processLog
	var texts []*strings.Builder
	index := map[string]int{}
	for line := range strings.Lines(printed) {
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
			i = len(logs)
			index[prefix] = i
			logs, texts = append(logs, processLog{pod: pod}), append(texts, new(strings.Builder))
		}
		texts[i].WriteString(line)
	}
	for i := range logs {
		logs[i].text = texts[i].String()
	}
	return logs
}
