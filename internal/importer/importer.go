// Package importer turns a file into a run. It unpacks the file, recognises by
// its content whether it is a run file, a tool's output or tare's CSV table,
// and hands it to the reader of that format. Folders are left to its caller.
package importer

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/fio"
	"tare/internal/tool/iperf3"
	"tare/internal/tool/k8snetperf"
	"tare/internal/tool/kbench"
	"tare/internal/tool/knb"
	"tare/internal/tool/kubestr"
	"tare/internal/tool/netperf"
	"tare/internal/tool/output"
	"tare/internal/tool/redis"
	"tare/internal/tool/sockperf"
	"tare/internal/unit"
)

const (
	// maxSize bounds any file but a run file, once it is unpacked.
	maxSize = 64 << 20
	// peekSize is how far into a file the lines of a run file are looked for.
	peekSize = 1 << 20
)

// formats are tried in this order.
var formats = []output.Format{
	tableFormat, k8snetperf.Format, kubestr.Format, knb.Format, kbench.Format,
	iperf3.Format, netperf.Format, sockperf.Format, fio.Format, redis.Format,
}

// A NoMeasurementError refuses a file that has lost nothing: it is unrelated,
// or it is a tool's own report that it failed. Any other error of Read means
// that the file may have held a measurement.
type NoMeasurementError struct{ error }

// Read reads a file in any format. A run file is skimmed. Any other gives a
// trial for each measurement, and a skip for each run in it that gave none; if
// all gave none, that is the error.
func Read(name string, r io.Reader) (*record.Run, error) {
	in, err := unpack(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	buffered := bufio.NewReaderSize(in, peekSize)
	start, err := buffered.Peek(peekSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if record.Recognise(start) {
		return record.Skim(name, buffered)
	}
	var content strings.Builder
	if _, err := io.Copy(&content, io.LimitReader(buffered, maxSize+1)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	found := scan(content.String())
	if len(found.Measurements) == 0 {
		return nil, fmt.Errorf("%s: %w", name, refusal(name, content.String(), found))
	}
	run := assemble(found.Measurements)
	run.File = name
	for _, cause := range found.Refusals {
		run.Skips = append(run.Skips, record.Skip{File: name, Reason: "in part: " + cause.Error()})
	}
	return run, nil
}

// A Measurement is one sample of one workload.
type Measurement = output.Measurement

// ParseUnit returns the base unit of an everyday one, and how many of it that is.
func ParseUnit(text string) (base unit.Unit, factor float64, err error) {
	u, err := output.ParseUnit(text)
	return u.Base, u.Factor, err
}

// Parse reads a tool's output, whichever tool it is. The error is nil only if
// there is a measurement and every run in the data gave one; otherwise it
// names the causes, and the valid measurements are returned beside it.
func Parse(data []byte) ([]Measurement, error) {
	found := scan(string(data))
	return found.Measurements, errors.Join(found.Fatal, errors.Join(found.Refusals...))
}

// scan gives either a fatal error alone, or at least one measurement or refusal.
func scan(content string) output.Results {
	var found output.Results
	switch {
	case len(content) > maxSize:
		found.Fatal = fmt.Errorf("larger than the limit of %d MiB, packed or unpacked", maxSize>>20)
	case strings.HasPrefix(content, gzipMagic):
		found.Fatal = output.Damaged("gzip within gzip: only one layer is unpacked")
	case isTar(content):
		found.Fatal = readArchive(content, &found)
	case strings.HasPrefix(content, zipMagic):
		found.Fatal = errors.New("a zip archive or a workbook; unpack it, or save the sheet as CSV")
	case strings.TrimSpace(content) == "":
		found.Fatal = errors.New("the file is empty")
	default:
		found.ReadText(content, formats...)
	}
	if found.Fatal != nil {
		return output.Results{Fatal: found.Fatal}
	}
	if found.Len() == 0 {
		found.Fatal = unrecognised(content)
	}
	return found
}

var bareNumbers = regexp.MustCompile(`^(?:[\s,]*(?:-?[\d.]+|Trans/s|10\^\dbits/s))+[\s,]*$`)

// unrecognised says what is wrong with a text in which no reader found anything.
func unrecognised(content string) error {
	if len(content) < output.MaxLine && bareNumbers.MatchString(content) {
		return NoMeasurementError{errors.New("bare numbers with no header, so the tool, the test and the units are " +
			"unknown; if this is netperf, run it without -P 0")}
	}
	var names []string
	for _, format := range formats {
		names = append(names, format.Name)
	}
	return NoMeasurementError{fmt.Errorf("no results in a known format (%s)", strings.Join(names, ", "))}
}

// refusal says why a file gave no measurement, and whether it may have lost one.
func refusal(name, content string, found output.Results) error {
	if found.Fatal == nil {
		if slices.ContainsFunc(found.Refusals, output.IsDamage) {
			return summarise(found.Refusals)
		}
		return NoMeasurementError{summarise(found.Refusals)}
	}
	// Binary data has a zero near its start, and a report that a crash damaged has its text first.
	start, _, _ := strings.Cut(content[:min(len(content), peekSize)], "\x00")
	firstLine, _, _ := strings.Cut(start, "\n")
	recognised := slices.ContainsFunc(formats, func(f output.Format) bool { return f.Recognise(start) })
	switch {
	case HasRunFileName(name) && !json.Valid([]byte(firstLine)):
		// Nothing but its name is left to show that it was a run file.
		return errors.New("named like a run file, but it is empty or its header is damaged; restore it or remove it")
	case output.IsDamage(found.Fatal), recognised:
		return found.Fatal
	}
	return NoMeasurementError{found.Fatal}
}

// HasRunFileName reports whether a file is named as tare names a run file.
func HasRunFileName(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".jsonl")
}

// summarise puts the first few different causes on one line.
func summarise(refusals []error) error {
	const most = 5
	var causes []string
	for _, refusal := range refusals {
		cause := refusal.Error()
		if slices.Contains(causes, cause) {
			continue
		}
		if len(causes) == most {
			causes = append(causes, "and more")
			break
		}
		causes = append(causes, cause)
	}
	return errors.New(strings.Join(causes, "; "))
}
