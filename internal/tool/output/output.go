// Package output holds what the readers of benchmark tools share: the
// measurement that they give, the cleaning and scanning of printed text, and
// everyday units. It knows nothing of any one tool, and opens no file.
package output

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"tare/internal/text"
)

// MaxResults bounds the runs, jobs or rows in one text, valid or not.
const MaxResults = 100_000

var (
	// ErrUnfinished refuses a report that stops within its results, or just before them.
	ErrUnfinished = errors.New("the run did not finish")
	// ErrKilled refuses a report that shows only progress, as a killed run leaves it.
	// It counts as a Failure, unless the text is cut in the middle of a line.
	ErrKilled = errors.New("the run did not finish")
	// ErrTooManyResults is fatal.
	ErrTooManyResults = fmt.Errorf("more results than the limit of %d in one file", MaxResults)
)

// A Failure is a tool's own word that a run failed or measured nothing. Any
// other refusal is of a report that cannot be read, and may have held a result.
type Failure string

func (f Failure) Error() string { return Excerpt(string(f)) }

// IsFailure reports whether err is or wraps a Failure.
func IsFailure(err error) bool { return errors.As(err, new(Failure)) }

// A Format is one tool's output, in all its forms.
type Format struct {
	Name string
	// Recognise is a quick test that may also pass a text with no results.
	Recognise func(text string) bool
	// Read calls out.Add or out.Refuse for each run in a cleaned text.
	Read func(text string, out *Results)
	// Exclusive marks a format that fills its file. The others may be mixed, as
	// in the log of a script that ran several tools.
	Exclusive bool
	// Program is set where a pasted command line says more of a run.
	Program *Program
	// Header is set for a table that people write. It gives the line of column names, or "".
	Header func(text string) string
}

// ReadOne reads what one run of the tool printed, which must be one measurement.
func (f Format) ReadOne(printed string) (Measurement, error) {
	var found Results
	found.ReadText(printed, f)
	if err := found.Err(); err != nil {
		return Measurement{}, err
	}
	if len(found.Measurements) != 1 {
		return Measurement{}, fmt.Errorf("%s gave %d results for one test", f.Name, len(found.Measurements))
	}
	return found.Measurements[0], nil
}

// Mentions recognises a text by any of some words.
func Mentions(words ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
}

// Results collects what the readers make of one text.
type Results struct {
	Measurements []Measurement
	// Refusals has an error for each run or row that gave nothing.
	Refusals []error
	// Fatal refuses the whole text, whatever else was found in it.
	Fatal error
	// Tool is the name of the format that is being read.
	Tool string

	pod         string // the pod whose log is being read, if kubectl named it
	endsMidLine bool
	turn        turn
}

// EndsMidLine reports whether the text that is being read lacks its last line end, and so may be cut off.
func (r *Results) EndsMidLine() bool { return r.endsMidLine }

// ReadText cleans a text, and reads it in each of the formats that recognise it.
func (r *Results) ReadText(text string, formats ...Format) {
	logs, err := clean(text, formats)
	if err != nil {
		r.Fatal = err
		return
	}
	for _, log := range logs {
		r.pod = log.pod
		for _, format := range formats {
			if r.Fatal != nil || !format.Recognise(log.text) {
				continue
			}
			before := r.Len()
			r.Tool = format.Name
			r.readSession(log.text, format)
			if format.Exclusive && r.Len() > before {
				break
			}
		}
	}
}

// Add takes a measurement, or refuses it if its values cannot be true.
func (r *Results) Add(m Measurement) {
	if len(m.Values) == 0 {
		r.Refuse(Failure("the run measured nothing"))
		return
	}
	for _, v := range m.Values {
		if math.IsNaN(v.Number) || v.Number < 0 || v.Number > 1e30 || v.Number == 0 && !v.CanBeZero && !v.Stalled {
			r.Refuse(impossible(m.Kind, v))
			return
		}
	}
	if m.Name == "" {
		m.Name = r.pod
	}
	if c := r.command(); c != nil {
		c.describe(&m)
	}
	m.Tool = r.Tool
	m.ChoosePrimary()
	if r.hasRoom() {
		r.Measurements = append(r.Measurements, m)
	}
}

// impossible refuses a value. A zero is what the tool measured, and anything else is damage.
func impossible(kind string, v Value) error {
	message := fmt.Sprintf("%s: %s is %v, which is no measurement", kind, v.Name, v.Number)
	if v.Number == 0 {
		return Failure(message)
	}
	return errors.New(message)
}

// AddOrRefuse adds a measurement, or refuses the run if there is an error.
func (r *Results) AddOrRefuse(m Measurement, err error) {
	if err != nil {
		r.Refuse(err)
		return
	}
	r.Add(m)
}

// Refuse notes why a run gave no measurement.
func (r *Results) Refuse(cause error) {
	if errors.Is(cause, ErrKilled) && !r.endsMidLine {
		cause = Failure(cause.Error())
	}
	if r.pod != "" {
		cause = fmt.Errorf("pod %s: %w", r.pod, cause)
	}
	if r.hasRoom() {
		r.Refusals = append(r.Refusals, fmt.Errorf("%s: %w", r.Tool, cause))
	}
}

// Err is nil only if every run in the text gave a measurement.
func (r *Results) Err() error { return errors.Join(r.Fatal, errors.Join(r.Refusals...)) }

// Len counts the measurements and the refusals.
func (r *Results) Len() int { return len(r.Measurements) + len(r.Refusals) }

func (r *Results) hasRoom() bool {
	if r.Len() >= MaxResults {
		r.Fatal = ErrTooManyResults
	}
	return r.Fatal == nil
}

// Documents finds the JSON in a text. JSON that is over a limit is fatal.
func (r *Results) Documents(printed string) []Document {
	docs, err := findDocuments(printed)
	for i := range docs {
		docs[i].JSON = []byte(text.QuoteEscapes(string(docs[i].JSON)))
	}
	if err != nil {
		r.Fatal = err
	}
	return docs
}
