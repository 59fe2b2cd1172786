// Package importer reads what other benchmarking tools print, and tare's CSV
// table, into tare's own workloads, metrics and base units. Live tools and
// imported files go through the same readers. It runs nothing, writes nothing,
// and leaves files and folders to its caller.
package importer

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"tare/internal/importer/plain"
)

// The limits on one file. Past any of them it is refused as a whole.
const (
	// MaxSize is the most bytes that are read, and that an archive may unpack to.
	MaxSize = 64 << 20
	// maxResults bounds the runs, jobs or rows, valid or not.
	maxResults = 100_000
	// maxLine is the length past which a line of a text report is not looked at.
	maxLine = 16 << 10
)

var (
	errTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)
	errTooMany  = fmt.Errorf("more results than the limit of %d in one file", maxResults)
)

// A format is one tool's output, in all its forms.
type format struct {
	name      string
	recognise func(text string) bool
	read      func(text string, out *findings)
	// whole marks a format that fills its file. The others may share one, as
	// in the log of a script that ran several tools.
	whole bool
}

var formats = []format{
	{name: "csv", recognise: recogniseTable, read: readTable, whole: true},
	{name: "k8s-netperf", recognise: recogniseK8sNetperf, read: readK8sNetperf, whole: true},
	{name: "kubestr", recognise: mentions("FIO version - ", "FIO test results"), read: readKubestr, whole: true},
	{name: "knb", recognise: recogniseKnb, read: readKnb, whole: true},
	{name: "k-bench", recognise: mentions(" Results ****", "Starting kbench"), read: readKBench},
	{name: "iperf3", recognise: mentions("iperf", "[ ID]", "bits/sec ", "Connecting to host ", `"sum_sent"`, `"test_start"`, `"event"`), read: readIperf3},
	{name: "netperf", recognise: mentions(" TEST ", "THROUGHPUT=", "netperf", "establish_control", "establish control"), read: readNetperf},
	{name: "sockperf", recognise: mentions("sockperf:"), read: readSockperf},
	{name: "fio", recognise: mentions("fio-", "fio:", "fio version", "(groupid="), read: readFio},
	{name: "redis-benchmark", recognise: recogniseRedis, read: readRedis},
}

// mentions recognises a text by any of some words.
func mentions(words ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
}

// Parse reads a tool's output, whichever tool it is. The error is nil only if
// there is a measurement and every run in the data gave one; otherwise it
// names the causes, and the valid measurements are returned beside it.
func Parse(data []byte) ([]Measurement, error) {
	found := scan(data)
	return found.measurements, errors.Join(found.refusals...)
}

// findings collects what the readers make of one file.
type findings struct {
	measurements []Measurement
	refusals     []error // one for each run or row that gave nothing
	fatal        error   // spoils the whole file
	format, pod  string  // what is being read now
}

// add takes a measurement, or refuses it if its values cannot be true.
func (f *findings) add(m Measurement) {
	if len(m.Values) == 0 {
		f.refuse(errors.New("the run measured nothing"))
		return
	}
	for _, v := range m.Values {
		if math.IsNaN(v.Number) || v.Number < 0 || v.Number > 1e30 || v.Number == 0 && !v.CanBeZero {
			f.refuse(fmt.Errorf("%s: %s is %v, which is no measurement", m.Kind, v.Name, v.Number))
			return
		}
	}
	if m.Name == "" {
		m.Name = f.pod
	}
	m.Tool = f.format
	m.choosePrimary()
	if f.hasRoom() {
		f.measurements = append(f.measurements, m)
	}
}

// take adds a measurement, or refuses the run if there is an error.
func (f *findings) take(m Measurement, err error) {
	if err != nil {
		f.refuse(err)
		return
	}
	f.add(m)
}

func (f *findings) refuse(cause error) {
	if f.pod != "" {
		cause = fmt.Errorf("pod %s: %w", f.pod, cause)
	}
	if f.hasRoom() {
		f.refusals = append(f.refusals, fmt.Errorf("%s: %w", f.format, cause))
	}
}

func (f *findings) count() int { return len(f.measurements) + len(f.refusals) }

func (f *findings) hasRoom() bool {
	if f.count() >= maxResults {
		f.fatal = errTooMany
	}
	return f.fatal == nil
}

// documents finds the JSON in a text.
func (f *findings) documents(text string) []plain.Document {
	docs, err := plain.Documents(text)
	if err != nil {
		f.fatal = err
	}
	return docs
}

// scan always gives a measurement or a refusal.
func scan(data []byte) *findings {
	found := new(findings)
	if err := found.read(data); err != nil {
		found.fatal = err
	}
	if found.fatal != nil {
		return &findings{refusals: []error{found.fatal}}
	}
	return found
}

func (f *findings) read(data []byte) (err error) {
	if len(data) > MaxSize {
		return errTooLarge
	}
	if isGzip(data) {
		if data, err = gunzip(data); err != nil {
			return err
		}
	}
	switch {
	case isTar(data):
		return readKnbArchive(data, f)
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return errors.New("a zip archive or a workbook; unpack it, or save the sheet as CSV")
	case len(bytes.TrimSpace(data)) == 0:
		return errors.New("the file is empty")
	}
	outputs, err := plain.Decode(data)
	if err != nil {
		return err
	}
	for _, output := range outputs {
		f.pod = output.Pod
		f.readOutput(output.Text)
	}
	if f.count() == 0 && f.fatal == nil {
		return unrecognised(outputs)
	}
	return nil
}

func (f *findings) readOutput(text string) {
	for _, format := range formats {
		if f.fatal != nil || !format.recognise(text) {
			continue
		}
		before := f.count()
		f.format = format.name
		format.read(text, f)
		if format.whole && f.count() > before {
			return
		}
	}
}

// unrecognised says what is wrong with a text in which no reader found anything.
func unrecognised(outputs []plain.Output) error {
	if len(outputs) == 1 && len(outputs[0].Text) < maxLine && bareNumbers.MatchString(outputs[0].Text) {
		return errors.New("bare numbers with no header, so the tool, the test and the units are unknown; if this is netperf, run it without -P 0")
	}
	var names []string
	for _, format := range formats {
		names = append(names, format.name)
	}
	return fmt.Errorf("no results in a known format (%s)", strings.Join(names, ", "))
}
