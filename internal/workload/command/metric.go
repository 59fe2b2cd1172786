package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tare/internal/agent"
	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/vocab"
)

// elapsedMetric is the time from a command's start to its end.
const elapsedMetric record.MetricName = "elapsed"

// A word is an argument or a variable's value, which YAML may hold as a number
// or a truth value.
type word string

func (w *word) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '"':
		return json.Unmarshal(data, (*string)(w))
	case '{', '[', 'n':
		return errors.New(`want plain text; put quotes around a word such as "{port}"`)
	}
	*w = word(data)
	return nil
}

// A commandMetric is a value to take from a command's output, as a suite gives it.
type commandMetric struct {
	Name string `json:"name"`
	// Pattern is a regular expression whose one group is the number.
	Pattern string `json:"pattern,omitempty"`
	// JSON is a path such as .jobs[0].read.iops.
	JSON      string          `json:"json,omitempty"`
	Unit      string          `json:"unit"`
	Better    vocab.Direction `json:"better"`
	Primary   bool            `json:"primary,omitempty"`
	CanBeZero bool            `json:"can-be-zero,omitempty"`
}

// A metricReader is a commandMetric that has been checked.
type metricReader struct {
	record.Metric
	factor  float64 // base units in one of the output's
	pattern *regexp.Regexp
	path    []string
}

// metricReaders checks the metrics. Unless some are marked primary, the first is.
func metricReaders(metrics []commandMetric) ([]metricReader, error) {
	var (
		readers   []metricReader
		errs      []error
		primaries int
	)
	taken := []record.MetricName{elapsedMetric, record.CPUProcess, record.CPUSystem}
	for _, m := range metrics {
		r, err := m.reader()
		if err == nil && slices.Contains(taken, r.Name) {
			err = errors.New("the name is taken")
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("metric %q: %w", m.Name, err))
		}
		if m.Primary {
			primaries++
		}
		readers = append(readers, r)
		taken = append(taken, r.Name)
	}
	if primaries == 0 && len(readers) > 0 {
		readers[0].Primary = true
	}
	if primaries > 2 {
		errs = append(errs, errors.New("at most two metrics can be primary"))
	}
	return readers, errors.Join(errs...)
}

var metricName = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)

func (m commandMetric) reader() (r metricReader, err error) {
	// A name that tare's own workloads use keeps its words and its kind of limit.
	r.Metric = record.MetricName(m.Name).Metric()
	r.Better, r.Primary, r.CanBeZero = m.Better, m.Primary, m.CanBeZero
	switch {
	case !metricName.MatchString(m.Name):
		return r, errors.New("want a name of letters, digits and hyphens")
	case m.Better != vocab.Higher && m.Better != vocab.Lower:
		return r, errors.New("want better: higher or better: lower")
	case (m.Pattern == "") == (m.JSON == ""):
		return r, errors.New("want either a pattern or a json path")
	}
	scaled, err := output.ParseUnit(m.Unit)
	if err != nil {
		return r, err
	}
	r.Unit, r.factor = scaled.Base, scaled.Factor
	if usual := r.Name.Metric().Unit; usual != "" && usual != r.Unit {
		return r, fmt.Errorf("that name stands for a value in %s; choose another name or unit", usual)
	}
	if m.JSON != "" {
		isSeparator := func(c rune) bool { return strings.ContainsRune(".[]", c) }
		r.path = strings.FieldsFunc(strings.TrimPrefix(m.JSON, "$"), isSeparator)
		return r, nil
	}
	if r.pattern, err = regexp.Compile("(?m)" + m.Pattern); err == nil && r.pattern.NumSubexp() != 1 {
		err = errors.New(`want a pattern with one group, around the number, such as 'tps = (\S+)'`)
	}
	return r, err
}

var plainNumber = regexp.MustCompile(`^\+?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// read finds the value, in standard output or else in standard error. Its
// errors quote none of the output, which may hold secrets.
func (r metricReader) read(exit agent.Exit) (float64, error) {
	find, missing := r.lastMatch, "nothing matches its pattern"
	if r.pattern == nil {
		find, missing = r.lastField, "no JSON has a number at its path"
	}
	for _, text := range []string{exit.Stdout, exit.Stderr} {
		// A match before the gap may not be the last.
		if _, after, cut := strings.Cut(text, agent.Gap); cut && exit.Truncated {
			text = after
		}
		found, ok := find(text)
		if !ok {
			continue
		}
		found = strings.TrimSpace(found)
		number, _ := strconv.ParseFloat(found, 64) // Out of range gives infinity.
		number *= r.factor
		switch {
		case !plainNumber.MatchString(found) || math.IsInf(number, 0):
			return 0, errors.New("what was found is not a plain number, with no sign, unit or comma")
		case number == 0 && !r.CanBeZero && !r.IsRate():
			return 0, errors.New("it is 0, which is no measurement where lower is better, " +
				"unless the metric has can-be-zero: true")
		}
		return number, nil
	}
	return 0, errors.New(missing)
}

// lastMatch takes the last match, because totals follow progress reports.
func (r metricReader) lastMatch(text string) (string, bool) {
	matches := r.pattern.FindAllStringSubmatch(text, -1)
	if len(matches) == 0 {
		return "", false
	}
	return matches[len(matches)-1][1], true
}

// lastField looks in the last JSON document that has the path. Documents begin
// a line, and other text may surround them.
func (r metricReader) lastField(text string) (found string, ok bool) {
	for text = strings.TrimSpace(text); text != ""; {
		var document json.RawMessage
		decoder := json.NewDecoder(strings.NewReader(text))
		if strings.ContainsRune("{[", rune(text[0])) && decoder.Decode(&document) == nil {
			if field := fieldAt(document, r.path); field != nil {
				found, ok = strings.Trim(string(field), `"`), true
			}
			text = text[decoder.InputOffset():]
		}
		_, text, _ = strings.Cut(text, "\n")
	}
	return found, ok
}

// fieldAt follows keys and indexes, of which -1 is the last. It is nil where they lead nowhere.
func fieldAt(value json.RawMessage, path []string) json.RawMessage {
	if len(path) == 0 || value == nil {
		return value
	}
	var object map[string]json.RawMessage
	if json.Unmarshal(value, &object) == nil {
		// A key may hold dots itself, as "99.000000" does.
		for n := 1; n <= len(path); n++ {
			if field := fieldAt(object[strings.Join(path[:n], ".")], path[n:]); field != nil {
				return field
			}
		}
		return nil
	}
	var list []json.RawMessage
	i, err := strconv.Atoi(path[0])
	if err != nil || json.Unmarshal(value, &list) != nil || i < -len(list) || i >= len(list) {
		return nil
	}
	return fieldAt(list[(i+len(list))%len(list)], path[1:])
}
