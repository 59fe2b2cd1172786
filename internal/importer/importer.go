// Package importer turns files and folders into runs. It unpacks a file,
// recognises by its content whether it is a run file, a tool's output or tare's
// CSV table, and hands it to the reader of that format.
package importer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/cilium"
	"tare/internal/tool/fio"
	"tare/internal/tool/iperf2"
	"tare/internal/tool/iperf3"
	"tare/internal/tool/k8snetperf"
	"tare/internal/tool/kbench"
	"tare/internal/tool/knb"
	"tare/internal/tool/kubestr"
	"tare/internal/tool/longhorn"
	"tare/internal/tool/netperf"
	"tare/internal/tool/output"
	"tare/internal/tool/redis"
	"tare/internal/tool/sockperf"
)

const (
	// maxSize bounds any file but a run file, once it is unpacked.
	maxSize = 64 << 20
	// peekSize is how far into a file the lines of a run file are looked for.
	peekSize = 128 << 10
)

// formats are tried in this order.
var formats = []output.Format{
	tableFormat, k8snetperf.Format, k8snetperf.TerminalFormat, kubestr.Format, knb.Format, kbench.Format,
	cilium.Format, longhorn.Format, iperf3.Format, iperf2.Format,
	netperf.Format, sockperf.Format, fio.Format, redis.Format,
}

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB, packed or unpacked", maxSize>>20)

// A noMeasurementError refuses a file that has lost nothing: it is unrelated,
// or it is a tool's own report that it failed. Any other error of Read means
// that the file may have held a measurement.
type noMeasurementError struct{ error }

// Read reads a file in any format. It gives one run, unless the file is an
// archive of run files. A run file is skimmed. Any other gives a trial for each
// measurement, and a skip for each run in it that gave none; if all gave none,
// that is the error. Every error names the file.
func Read(name string, r io.Reader) ([]*record.Run, error) {
	found, err := load(name, r)
	if err != nil || found.runs != nil {
		return found.runs, err
	}
	return runsOf(name, found.Results)
}

// ReadRun reads one of tare's own run files whole, to repeat it or to go on with it.
func ReadRun(path string) (*record.Run, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	room := maxUnpacked
	in, isRunFile, err := open(path, file, &room)
	if err != nil {
		return nil, err
	}
	if !isRunFile {
		return nil, fmt.Errorf("%s is no run file; want one that `tare run` saved, such as run.jsonl", path)
	}
	return record.Read(path, in)
}

// contents are either run files, or what the readers of other formats found.
type contents struct {
	runs []*record.Run
	output.Results
}

func load(name string, r io.Reader) (contents, error) {
	room := maxUnpacked
	in, isRunFile, err := open(name, r, &room)
	if err != nil {
		return contents{}, err
	}
	if isRunFile {
		run, err := record.Skim(name, in)
		if err != nil {
			return contents{}, err
		}
		return contents{runs: []*record.Run{run}}, nil
	}
	brokenRunFile := hasRunFileName(name) && !startsWithJSON(in)
	var whole strings.Builder
	if _, err := io.Copy(&whole, io.LimitReader(in, maxSize+1)); err != nil {
		return contents{}, fmt.Errorf("%s: %w", name, err)
	}
	content := whole.String()
	if isTar(content) {
		if len(content) > maxSize {
			return contents{}, fmt.Errorf("%s: an archive %w; unpack it and give the folder", name, errTooLarge)
		}
		return readArchive(name, content, &room)
	}
	found := scan(content)
	if brokenRunFile && errors.As(found.Fatal, new(noMeasurementError)) {
		found.Fatal = errors.New("named like a run file, but it has no header that can be read; " +
			"it is empty, damaged or packed with something other than gzip")
	}
	return contents{Results: found}, nil
}

// open gives a file as text, and says whether it is a run file.
func open(name string, r io.Reader, room *int) (in *bufio.Reader, isRunFile bool, err error) {
	unpacked, err := unpack(r, room)
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", name, err)
	}
	in = bufio.NewReaderSize(unpacked, peekSize)
	start, err := in.Peek(peekSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, false, fmt.Errorf("%s: %w", name, err)
	}
	return in, !isTar(string(start[:min(len(start), 512)])) && record.Recognise(start), nil
}

var runFileName = regexp.MustCompile(`\.jsonl(?:\.(?:gz|zst|xz|bz2|zip))?$`)

// hasRunFileName is for a file so damaged that only its name shows what it was.
func hasRunFileName(name string) bool { return runFileName.MatchString(name) }

// startsWithJSON reports whether the first line is whole JSON, as in any program's JSON Lines.
func startsWithJSON(in *bufio.Reader) bool {
	start, _ := in.Peek(in.Buffered()) // What is buffered can always be had.
	first, _, _ := bytes.Cut(start, []byte("\n"))
	return json.Valid(first)
}

// runsOf gives the one run that a file's measurements make, or says why there is none.
func runsOf(name string, found output.Results) ([]*record.Run, error) {
	if len(found.Measurements) == 0 {
		err := found.Fatal
		if err == nil {
			err = summarise(found.Refusals)
			if !slices.ContainsFunc(found.Refusals, func(err error) bool { return !output.IsFailure(err) }) {
				err = noMeasurementError{err}
			}
		}
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	run := assemble(found.Measurements)
	run.File = name
	for _, cause := range found.Refusals {
		run.Skips = append(run.Skips, record.Skip{File: name, Reason: "in part: " + cause.Error()})
	}
	runs, repeats := dropRepeats([]*record.Run{run})
	run.Skips = append(run.Skips, repeats...)
	return runs, nil
}

// scan gives either a fatal error alone, or at least one measurement or refusal.
func scan(content string) output.Results {
	var found output.Results
	switch {
	case strings.HasPrefix(content, gzipMagic):
		return output.Results{Fatal: errors.New("gzip within gzip: only one layer is unpacked")}
	case strings.HasPrefix(content, zipMagic):
		return unrelated(errors.New("a zip archive or a workbook; unpack it, or save the sheet as CSV"))
	case len(content) > maxSize:
		found.Fatal = errTooLarge
	case strings.TrimSpace(content) == "":
		return unrelated(errors.New("the file is empty"))
	default:
		found.ReadText(content, formats...)
	}
	switch {
	case found.Fatal != nil && found.Tool == "" && !resemblesAFormat(content):
		return unrelated(found.Fatal)
	case found.Fatal != nil:
		return output.Results{Fatal: found.Fatal}
	case found.Len() == 0:
		return unrecognised(content)
	}
	return found
}

func unrelated(cause error) output.Results { return output.Results{Fatal: noMeasurementError{cause}} }

// resemblesAFormat tells a report that is too large, or has zeros in it, from
// a program or a picture. Those mention no tool so near their start.
func resemblesAFormat(content string) bool {
	content = strings.TrimLeft(content, "\x00")
	start := strings.ReplaceAll(content[:min(len(content), 4096)], "\x00", "")
	return record.Recognise([]byte(start)) ||
		slices.ContainsFunc(formats, func(f output.Format) bool { return f.Recognise(start) })
}

var (
	bareNumbers = regexp.MustCompile(`^(?:[\s,]*(?:-?[\d.]+|Trans/s|10\^\dbits/s))+[\s,]*$`)
	iperf2Row   = regexp.MustCompile(`^\d{14}[\d.]*,[^,\s]+,\d+,[^,\s]+,\d+,-?\d+,[\d.]+-[\d.]+,`)
	jsonStart   = regexp.MustCompile(`^[\s\[]*\{\s*(?:"|$)`)
)

// unrecognised says what is wrong with a text in which no reader found anything.
func unrecognised(content string) output.Results {
	if iperf2Row.MatchString(content) {
		return output.Results{Fatal: errors.New("iperf2's CSV does not say which end wrote it; run it without -y C")}
	}
	if len(content) < output.MaxLine && bareNumbers.MatchString(content) {
		return unrelated(errors.New("bare numbers with no header, so the tool, the test and the units are " +
			"unknown; if this is netperf, run it without -P 0"))
	}
	if jsonStart.MatchString(content) {
		if docs := new(output.Results).Documents(content); len(docs) == 1 && docs[0].Err != nil {
			return output.Results{Fatal: fmt.Errorf("%w, before it shows which tool wrote it", docs[0].Err)}
		}
	}
	var names []string
	for _, format := range formats {
		names = append(names, format.Name)
	}
	return unrelated(fmt.Errorf("no results in a known format (%s)", strings.Join(slices.Compact(names), ", ")))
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
