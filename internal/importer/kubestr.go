package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var kubestrRates = regexp.MustCompile(`^IOPS=([\d.]+) BW\(KiB/s\)=(\d+)$`)

// A kubestrResult is one element of kubestr's JSON. It holds fio's own report,
// with every zero left out.
type kubestrResult struct {
	TestName string
	Status   []struct{ StatusCode, StatusMessage string }
	Raw      struct {
		Result fioDocument `json:"result"`
	}
}

func readKubestr(text string, out *findings) {
	before := out.count()
	for _, doc := range out.documents(text) {
		if !strings.Contains(string(doc.JSON), "FIO test results") {
			continue
		}
		var result kubestrResult
		if err := cmp.Or(doc.Err, json.Unmarshal(doc.JSON, &result)); err != nil {
			out.refuse(fmt.Errorf("damaged JSON: %w", err))
			continue
		}
		report := result.Raw.Result.report("kubestr")
		report.form = "JSON"
		for _, status := range result.Status {
			if status.StatusCode == "Error" {
				report.failure = errors.New(excerpt(status.StatusMessage))
			}
		}
		for _, job := range report.jobs {
			delete(job.options, allOptions) // kubestr keeps only the options that it knows
		}
		report.emit(out)
	}
	if out.count() == before {
		readKubestrText(text, out)
	}
}

func readKubestrText(text string, out *findings) {
	var report *fioReport
	var job *fioJob
	var direction int
	var direct string
	finish := func() {
		if report == nil {
			return
		}
		if len(report.jobs) == 0 {
			report.failure = fmt.Errorf("%w: there are no jobs", errUnfinished)
		}
		report.emit(out)
	}
	for line := range lines(text) {
		key, value, _ := strings.Cut(line, " - ")
		switch {
		case key == "FIO version":
			finish()
			report, job, direct = &fioReport{engine: "kubestr", version: value, form: "text", groupsUnknown: true}, nil, ""
		case report == nil || len(report.jobs) > maxResults:
		case key == "Global options":
			direct = parseFioOptions(value)["direct"]
		case strings.HasPrefix(line, "JobName: "):
			report.jobs = append(report.jobs, fioJob{name: strings.TrimPrefix(line, "JobName: ")})
			job = &report.jobs[len(report.jobs)-1]
		case job == nil:
		case strings.HasPrefix(line, "blocksize="):
			// An option that is global to the job file is printed empty here.
			if options := parseFioOptions(line); options["blocksize"] != "" && options["iodepth"] != "" && options["rw"] != "" {
				job.options, options["direct"] = options, direct
			}
		case line == "read:" || line == "write:":
			direction = slices.Index(fioDirections[:], strings.TrimSuffix(line, ":"))
		default:
			if m := kubestrRates.FindStringSubmatch(line); m != nil {
				job.io[direction] = fioIO{iops: number(m[1]), bandwidth: number(m[2]) * kibi}
			}
		}
	}
	finish()
}
