package output

import (
	"regexp"
	"strings"
)

// This file takes off what logs, forums and CI systems put before each line, for every tool alike.

// maxPrefixes is how many prefixes may be stacked on one line.
const maxPrefixes = 8

const (
	clock = `\d\d:\d\d:\d\d(?:[.,]\d+)?`
	day   = `(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} [ \d]\d `
	// moment is ISO 8601 and its looser forms, syslog's and ctime's form, or the time of day alone.
	moment = `(?:\d{4}[-/]\d\d[-/]\d\d[T ]` + clock + `(?:Z| ?[+-]\d\d:?\d\d| UTC)?|` +
		day + clock + `(?: [A-Z]{3,4} \d{4})?|` + clock + `)`
)

var (
	podPrefix     = regexp.MustCompile(`^\[pod/([^/\]]+)/[^\]]+\] ?`)
	composePrefix = regexp.MustCompile(`^(\w[\w.-]*) +\|(?: |$)`)
	// timePrefix may end with a container runtime's or GitLab's stream.
	timePrefix = regexp.MustCompile(`^(?:` + day + clock + ` \d{4}|` + moment + `|\[` + moment +
		`\]|\[ *\d+\.\d{6}\])(?: std(?:out|err) F| \d\d[OE]\+?)?(?: |$)`)
	// unitPrefix follows the time in journald and syslog. One script's processes differ in their ID, and are one log.
	unitPrefix = regexp.MustCompile(`^((?:\S+ )?[\w.@/-]+)\[\d+\]:(?: |$)`)
)

// A logLine is a line without its prefixes.
type logLine struct {
	source string // whose line it is, where several logs were merged
	pod    string
	text   string
}

// containers holds the names that Compose put before lines.
type containers map[string]bool

// findContainers tells Compose's prefix from a table's first column: some line has no other bar.
func findContainers(printed string) containers {
	names := containers{}
	if !strings.Contains(printed, " |") {
		return names
	}
	for line := range strings.Lines(printed) {
		if strings.Count(line, "|") != 1 {
			continue
		}
		if name := Capture(composePrefix, containers{}.strip(strings.TrimSuffix(line, "\n")).text); name != "" {
			names[name] = true
		}
	}
	return names
}

// strip takes a line without its line end.
func (c containers) strip(text string) logLine {
	line := logLine{text: text}
	for range maxPrefixes {
		if !line.cutQuote() && !line.cutPod() && !line.cutTime() && !line.cutContainer(c) {
			break
		}
	}
	return line
}

func (l *logLine) cutQuote() bool {
	rest, quoted := strings.CutPrefix(strings.TrimPrefix(l.text, " "), ">")
	if quoted {
		l.text = strings.TrimPrefix(rest, " ")
	}
	return quoted
}

func (l *logLine) cutPod() bool {
	if !strings.HasPrefix(l.text, "[pod/") {
		return false
	}
	m := podPrefix.FindStringSubmatch(l.text)
	if m != nil {
		l.source, l.pod, l.text = l.source+strings.TrimSpace(m[0]), m[1], l.text[len(m[0]):]
	}
	return m != nil
}

func (l *logLine) cutTime() bool {
	const longest = 64
	text := l.text
	// GitHub's command line puts the job and the step first.
	if _, rest, found := strings.Cut(text, "\t"); found && !mayHaveTime(text) {
		_, text, _ = strings.Cut(rest, "\t")
	}
	if !mayHaveTime(text) {
		return false
	}
	prefix := timePrefix.FindString(text[:min(len(text), longest)])
	if prefix != "" {
		l.text = text[len(prefix):]
	}
	if prefix != "" && strings.Contains(l.text, "]:") {
		if m := unitPrefix.FindStringSubmatch(l.text); m != nil {
			l.source, l.text = l.source+m[1], l.text[len(m[0]):]
		}
	}
	return prefix != ""
}

// mayHaveTime spares most lines the pattern.
func mayHaveTime(line string) bool {
	if strings.HasPrefix(line, "[") && strings.Contains(line[:min(len(line), 16)], ".") {
		return true
	}
	i := strings.IndexByte(line, ':')
	return i >= 2 && i < 20 && i+3 < len(line) && line[i+3] == ':'
}

func (l *logLine) cutContainer(names containers) bool {
	if len(names) == 0 {
		return false
	}
	name, _, _ := strings.Cut(l.text, " ")
	if !names[name] {
		return false
	}
	prefix := composePrefix.FindString(l.text)
	if prefix != "" {
		l.source, l.text = l.source+name, l.text[len(prefix):]
	}
	return prefix != ""
}

// splitLogs strips the prefixes, and sorts the lines by whose they are.
func splitLogs(printed string) []processLog {
	var logs []processLog
	var texts []*strings.Builder
	index, names := map[string]int{}, findContainers(printed)
	for whole := range strings.Lines(printed) {
		text := strings.TrimSuffix(whole, "\n")
		line := names.strip(text)
		i, known := index[line.source]
		if !known {
			i = len(logs)
			index[line.source] = i
			logs, texts = append(logs, processLog{pod: line.pod}), append(texts, new(strings.Builder))
		}
		texts[i].WriteString(line.text)
		texts[i].WriteString(whole[len(text):])
		if len(logs) > MaxResults {
			break
		}
	}
	for i := range logs {
		logs[i].text = texts[i].String()
	}
	return logs
}
