package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strconv"
)

type fioDocument struct {
	Version string       `json:"fio version"`
	Seconds float64      `json:"timestamp"`
	Millis  float64      `json:"timestamp_ms"`
	Global  fioOptions   `json:"global options"`
	Jobs    []fioJSONJob `json:"jobs"`
	Clients []fioJSONJob `json:"client_stats"`
}

type fioJSONJob struct {
	Name    string     `json:"jobname"`
	Group   int        `json:"groupid"`
	Error   int        `json:"error"`
	Options fioOptions `json:"job options"`
	Runtime float64    `json:"job_runtime"` // ms, summed over the jobs in a group's report
	User    float64    `json:"usr_cpu"`     // percent of Runtime
	System  float64    `json:"sys_cpu"`
	Read    fioJSONIO  `json:"read"`
	Write   fioJSONIO  `json:"write"`
	Trim    fioJSONIO  `json:"trim"`
	Mixed   fioJSONIO  `json:"mixed"`
	Sync    fioJSONIO  `json:"sync"`
}

type fioJSONIO struct {
	IOPS    float64 `json:"iops"`
	KiBRate float64 `json:"bw"`
	Rate    float64 `json:"bw_bytes"`
	Bytes   float64 `json:"io_bytes"` // KiB before fio 3
	KiB     float64 `json:"io_kbytes"`
	IOs     float64 `json:"total_ios"`
	Runtime float64 `json:"runtime"` // ms

	Total           fioJSONLatency `json:"lat_ns"`
	Completion      fioJSONLatency `json:"clat_ns"`
	TotalMicro      fioJSONLatency `json:"lat"`
	CompletionMicro fioJSONLatency `json:"clat"`
}

type fioJSONLatency struct {
	Mean        float64            `json:"mean"`
	Percentiles map[string]float64 `json:"percentile"`
}

// maxFioOptions bounds the options that are copied to each job. fio has about 400.
const maxFioOptions = 1000

func readFioJSON(text string, out *findings) []fioReport {
	var reports []fioReport
	for _, doc := range out.documents(text) {
		if !bytes.Contains(doc.JSON, []byte(`"fio version"`)) {
			continue
		}
		var parsed fioDocument
		err := doc.Err
		if err == nil {
			err = json.Unmarshal(doc.JSON, &parsed)
		}
		if err != nil {
			if n := len(reports); n > 0 && reports[n-1].isStatusOf(doc.JSON) {
				reports[n-1].failure = errUnfinished
			}
			reports = append(reports, fioReport{failure: fmt.Errorf("%w, or its report is damaged: %w", errUnfinished, err)})
			continue
		}
		report := parsed.report("fio")
		report.failure = cmp.Or(fioComplaint(doc.Before), report.failure)
		reports = append(reports, report)
	}
	return lastOfEach(reports)
}

func (d *fioDocument) report(engine string) fioReport {
	report := fioReport{engine: engine, version: d.Version, time: cmp.Or(d.Millis*milli, d.Seconds)}
	jobs := append(d.Jobs, d.Clients...)
	if len(jobs) == 0 || len(jobs) > maxResults || len(d.Global) > maxFioOptions {
		report.failure = fmt.Errorf("the report has %d jobs and %d global options", len(jobs), len(d.Global))
		return report
	}
	for _, j := range jobs {
		if j.Name != "All clients" {
			report.jobs = append(report.jobs, j.job(d.Global))
		}
	}
	return report
}

func (j *fioJSONJob) job(global fioOptions) fioJob {
	job := fioJob{name: j.Name, group: j.Group, sync: j.Sync.io().fioLatency}
	job.cpu = (j.User + j.System) / 100 * j.Runtime * milli
	job.io = [...]fioIO{j.Read.io(), j.Write.io(), j.Trim.io(), j.Mixed.io()}
	if j.Error != 0 {
		job.failure = strconv.Itoa(j.Error)
	}
	if len(j.Options)+len(global) == 0 {
		return job
	}
	job.options = fioOptions{allOptions: "yes"}
	maps.Copy(job.options, global)
	maps.Copy(job.options, j.Options)
	if n := number(job.options["numjobs"]); n > 1 {
		job.copies = n
	}
	// group_reporting over different jobs sums them under the first one's options.
	longest := max(j.Read.Runtime, j.Write.Runtime, j.Trim.Runtime)
	if summed := j.Runtime / longest; longest >= 1000 && summed > max(1, job.copies)+0.9 {
		job.options, job.copies = nil, 0
	}
	return job
}

func (j *fioJSONIO) io() fioIO {
	io := fioIO{
		iops: j.IOPS, bandwidth: cmp.Or(j.Rate, j.KiBRate*kibi), ios: j.IOs, bytes: j.Bytes, runtime: j.Runtime * milli,
	}
	if j.KiB == 0 && j.Rate == 0 {
		io.bytes *= kibi
	}
	io.mean = cmp.Or(j.Total.Mean*nano, j.TotalMicro.Mean*micro)
	// lat_percentiles=1 moves them to the total latency. Completion's come last and win.
	for _, source := range []struct {
		fioJSONLatency
		unit float64
	}{{j.Total, nano}, {j.CompletionMicro, micro}, {j.Completion, nano}} {
		for rank, value := range source.Percentiles {
			io.setPercentile(number(rank), value*source.unit)
		}
	}
	return io
}

var fioTimestamp = regexp.MustCompile(`"timestamp" *: *(\d+)`)

// isStatusOf reports whether a damaged document was printed so soon after r
// that r cannot be the end of an earlier run of the same length.
func (r *fioReport) isStatusOf(damaged []byte) bool {
	runtime, _ := r.progress()
	return number(capture(fioTimestamp, string(damaged)))-r.time < runtime-1
}
