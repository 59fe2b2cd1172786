// Package kubestr reads the reports of Kubestr's storage benchmark, which runs fio.
package kubestr

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"tare/internal/tool/fio"
	"tare/internal/tool/output"
)

// Format reads Kubestr's JSON and text.
var Format = output.Format{
	Name:      "kubestr",
	Recognise: output.Mentions("FIO version - ", "FIO test results"),
	Read:      read,
	Exclusive: true,
}

var ratesPattern = regexp.MustCompile(`^IOPS=([\d.]+) BW\(KiB/s\)=(\d+)$`)

// A jsonResult is one element of kubestr's JSON. It holds fio's own report,
// with every zero left out.
type jsonResult struct {
	TestName string
	Status   []struct{ StatusCode, StatusMessage string }
	Raw      struct {
		Result fio.JSONReport `json:"result"`
	}
}

func read(text string, out *output.Results) {
	before := out.Len()
	for _, doc := range out.Documents(text) {
		if !strings.Contains(string(doc.JSON), "FIO test results") {
			continue
		}
		var result jsonResult
		if err := cmp.Or(doc.Err, json.Unmarshal(doc.JSON, &result)); err != nil {
			out.Refuse(fmt.Errorf("damaged JSON: %w", err))
			continue
		}
		report := result.Raw.Result.Report("kubestr")
		report.Form = "JSON"
		for _, status := range result.Status {
			if status.StatusCode == "Error" {
				report.Failure = output.Failure(status.StatusMessage)
			}
		}
		for _, job := range report.Jobs {
			job.Options.MarkPartial() // Kubestr keeps only the options that it knows.
		}
		report.AddTo(out)
	}
	if out.Len() == before {
		readText(text, out)
	}
}

func readText(text string, out *output.Results) {
	var report *fio.Report
	var job *fio.JobResult
	var direction int
	var direct string
	finish := func() {
		if report == nil {
			return
		}
		if len(report.Jobs) == 0 {
			report.Failure = fmt.Errorf("%w: there are no jobs", output.ErrUnfinished)
		}
		report.AddTo(out)
	}
	for line := range output.Lines(text) {
		key, value, _ := strings.Cut(line, " - ")
		switch {
		case key == "FIO version":
			finish()
			report = &fio.Report{Engine: "kubestr", Version: value, Form: "text", GroupsUnknown: true}
			job, direct = nil, ""
		case report == nil || len(report.Jobs) > output.MaxResults:
		case key == "Global options":
			direct = parseOptions(value)["direct"]
		case strings.HasPrefix(line, "JobName: "):
			report.Jobs = append(report.Jobs, fio.JobResult{Name: strings.TrimPrefix(line, "JobName: ")})
			job = &report.Jobs[len(report.Jobs)-1]
		case job == nil:
		case strings.HasPrefix(line, "blocksize="):
			// An option that is global to the job file is printed empty here.
			options := parseOptions(line)
			if options["blocksize"] != "" && options["iodepth"] != "" && options["rw"] != "" {
				job.Options, options["direct"] = options, direct
			}
		case line == "read:":
			direction = 0
		case line == "write:":
			direction = 1
		default:
			if m := ratesPattern.FindStringSubmatch(line); m != nil {
				job.IO[direction] = fio.IOStats{IOPS: output.Number(m[1]), Bandwidth: output.Number(m[2]) * output.Kibi}
			}
		}
	}
	finish()
}

// parseOptions reads "key=value key=value".
func parseOptions(text string) fio.ReportedOptions {
	options := fio.ReportedOptions{}
	for field := range strings.FieldsSeq(text) {
		if key, value, _ := strings.Cut(field, "="); value != "" {
			options[key] = value
		}
	}
	return options
}
