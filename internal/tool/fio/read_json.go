package fio

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strconv"

	"tare/internal/tool/output"
)

// A JSONReport is the document that fio prints as JSON.
type JSONReport struct {
	Version string          `json:"fio version"`
	Seconds float64         `json:"timestamp"`
	Millis  float64         `json:"timestamp_ms"`
	Global  ReportedOptions `json:"global options"`
	Jobs    []jsonJob       `json:"jobs"`
	Clients []jsonJob       `json:"client_stats"`
}

type jsonJob struct {
	Name    string          `json:"jobname"`
	Group   int             `json:"groupid"`
	Error   int             `json:"error"`
	Options ReportedOptions `json:"job options"`
	Runtime float64         `json:"job_runtime"` // ms, summed over the jobs in a group's report
	User    float64         `json:"usr_cpu"`     // percent of Runtime
	System  float64         `json:"sys_cpu"`
	Read    jsonIO          `json:"read"`
	Write   jsonIO          `json:"write"`
	Trim    jsonIO          `json:"trim"`
	Mixed   jsonIO          `json:"mixed"`
	Sync    jsonIO          `json:"sync"`
}

type jsonIO struct {
	IOPS    float64 `json:"iops"`
	KiBRate float64 `json:"bw"`
	Rate    float64 `json:"bw_bytes"`
	Bytes   float64 `json:"io_bytes"` // KiB before fio 3
	KiB     float64 `json:"io_kbytes"`
	IOs     float64 `json:"total_ios"`
	Runtime float64 `json:"runtime"` // ms

	Total           jsonLatency `json:"lat_ns"`
	Completion      jsonLatency `json:"clat_ns"`
	TotalMicro      jsonLatency `json:"lat"`
	CompletionMicro jsonLatency `json:"clat"`
}

type jsonLatency struct {
	Mean        float64            `json:"mean"`
	Percentiles map[string]float64 `json:"percentile"`
}

// maxGlobalOptions bounds the options that are copied to each job. fio has about 400.
const maxGlobalOptions = 1000

func readJSON(text string, out *output.Results) []Report {
	var reports []Report
	for _, doc := range out.Documents(text) {
		if !bytes.Contains(doc.JSON, []byte(`"fio version"`)) {
			continue
		}
		var parsed JSONReport
		err := doc.Err
		if err == nil {
			err = json.Unmarshal(doc.JSON, &parsed)
		}
		if err != nil {
			if n := len(reports); n > 0 && reports[n-1].isStatusOf(doc.JSON) {
				reports[n-1].Failure = output.ErrUnfinished
			}
			reports = append(reports,
				Report{Failure: fmt.Errorf("%w, or its report is damaged: %w", output.ErrUnfinished, err)})
			continue
		}
		report := parsed.Report("fio")
		report.Failure = cmp.Or(failureIn(doc.Before), report.Failure)
		reports = append(reports, report)
	}
	return dropStatusReports(reports)
}

// Report gives the document's jobs as measured by an engine.
func (d *JSONReport) Report(engine string) Report {
	report := Report{Engine: engine, Version: d.Version, time: cmp.Or(d.Millis*output.Milli, d.Seconds)}
	jobs := append(d.Jobs, d.Clients...)
	if len(jobs) == 0 || len(jobs) > output.MaxResults || len(d.Global) > maxGlobalOptions {
		report.Failure = fmt.Errorf("the report has %d jobs and %d global options", len(jobs), len(d.Global))
		return report
	}
	for _, j := range jobs {
		if j.Name != "All clients" {
			report.Jobs = append(report.Jobs, j.job(d.Global))
		}
	}
	return report
}

func (j *jsonJob) job(global ReportedOptions) JobResult {
	job := JobResult{Name: j.Name, group: j.Group, sync: j.Sync.io().latencies}
	job.cpu = (j.User + j.System) / 100 * j.Runtime * output.Milli
	job.IO = [...]IOStats{j.Read.io(), j.Write.io(), j.Trim.io(), j.Mixed.io()}
	if j.Error != 0 {
		job.failure = strconv.Itoa(j.Error)
	}
	if len(j.Options)+len(global) == 0 {
		return job
	}
	job.Options = ReportedOptions{allOptions: "yes"}
	maps.Copy(job.Options, global)
	maps.Copy(job.Options, j.Options)
	if n := output.Number(job.Options["numjobs"]); n > 1 {
		job.copies = n
	}
	// group_reporting over different jobs sums them under the first one's options.
	longest := max(j.Read.Runtime, j.Write.Runtime, j.Trim.Runtime)
	if summed := j.Runtime / longest; longest >= 1000 && summed > max(1, job.copies)+0.9 {
		job.Options, job.copies, job.hints = nil, 0, global
	}
	return job
}

func (j *jsonIO) io() IOStats {
	io := IOStats{
		IOPS: j.IOPS, Bandwidth: cmp.Or(j.Rate, j.KiBRate*output.Kibi), ios: j.IOs, bytes: j.Bytes,
		runtime: j.Runtime * output.Milli,
	}
	if j.KiB == 0 && j.Rate == 0 {
		io.bytes *= output.Kibi
	}
	io.mean = cmp.Or(j.Total.Mean*output.Nano, j.TotalMicro.Mean*output.Micro)
	// lat_percentiles=1 moves them to the total latency. Completion's come last and win.
	for _, source := range []struct {
		jsonLatency
		unit float64
	}{{j.Total, output.Nano}, {j.CompletionMicro, output.Micro}, {j.Completion, output.Nano}} {
		for rank, value := range source.Percentiles {
			io.setPercentile(output.Number(rank), value*source.unit)
		}
	}
	return io
}

var timestampPattern = regexp.MustCompile(`"timestamp" *: *(\d+)`)

// isStatusOf reports whether a damaged document was printed so soon after r
// that r cannot be the end of an earlier run of the same length.
func (r *Report) isStatusOf(damaged []byte) bool {
	runtime, _ := r.progress()
	return output.Number(output.Capture(timestampPattern, string(damaged)))-r.time < runtime-1
}
