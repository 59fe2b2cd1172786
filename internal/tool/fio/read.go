package fio

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
)

// Format reads fio's normal, JSON and terse output.
var Format = output.Format{
	Name:      "fio",
	Recognise: output.Mentions("fio-", "fio:", "fio version", "(groupid=", "Run status group"),
	Read:      read,
	Program:   &program,
}

// ReadOutput reads what one run of fio printed.
func ReadOutput(printed string) (output.Measurement, error) { return Format.ReadOne(printed) }

// directions are the kinds of I/O that fio accounts for apart.
// unified_rw_reporting prints their sum as mixed, beside them or in their place.
var directions = [...]string{"read", "write", "trim", "mixed"}

const mixed = 3

// A Report is one printing of all jobs: a whole run, or its status so far.
type Report struct {
	Engine, Version string
	Form            string  // set where one run is often saved in several
	time            float64 // seconds since 1970, or 0
	Jobs            []JobResult
	Failure         error
	// GroupsUnknown is set where the output does not show which jobs ran at once.
	GroupsUnknown bool
	// trimmed says what a pasted report lacks.
	trimmed string
}

// A JobResult is one job, or one group of them under group_reporting.
type JobResult struct {
	Name    string
	group   int
	Options ReportedOptions // empty where the output does not show them
	copies  float64         // the jobs that this one sums, where known
	// IO holds reads, writes, trims and their sum, in that order.
	IO      [len(directions)]IOStats
	sync    latencies
	cpu     float64 // seconds, where known
	failure string
	// bypassed says that the device saw few of the reads.
	bypassed bool
	// hints are what is known of the options of a job that has none to show.
	hints ReportedOptions
}

// IOStats are the figures of one kind of I/O. Bandwidth is in bytes a second.
type IOStats struct {
	IOPS, Bandwidth float64
	ios, bytes      float64
	runtime         float64 // seconds
	latencies
}

// latencies are in seconds. The mean includes submission and the percentiles
// do not, as fio prints them by default.
type latencies struct{ mean, p50, p99, p999 float64 }

var failurePattern = regexp.MustCompile(`fio: (?:terminating on signal \d+|pid=\d+, err=.*)`)

func read(text string, out *output.Results) {
	var reports []Report
	for _, read := range []func(string, *output.Results) []Report{readJSON, readTerse, readText} {
		reports = append(reports, withoutDuplicates(read(text, out), reports)...)
	}
	for _, report := range reports {
		report.AddTo(out)
	}
	for line := range output.Lines(text) {
		if cause, ok := strings.CutPrefix(line, "fio: "); ok && len(reports) == 0 {
			out.Refuse(output.Failure(cause))
			return
		}
	}
}

// withoutDuplicates drops the runs that were also printed in a more exact form, as
// by --output-format=normal,json.
func withoutDuplicates(reports, exact []Report) []Report {
	return slices.DeleteFunc(reports, func(r Report) bool {
		if len(exact) == 0 || !r.resembles(&exact[0]) {
			return false
		}
		exact = exact[1:]
		return true
	})
}

func (r *Report) resembles(other *Report) bool {
	if len(r.Jobs) == 0 || len(other.Jobs) == 0 {
		return r.Failure != nil
	}
	a, b := r.Jobs[0].total().IOPS, other.Jobs[0].total().IOPS
	return r.Jobs[0].Name == other.Jobs[0].Name && math.Abs(a-b) <= 1+0.01*b
}

// failureIn finds what fio says outside its report about a run that went wrong.
func failureIn(text string) error {
	if !strings.Contains(text, "fio: ") {
		return nil
	}
	cause := failurePattern.FindString(text)
	if signal, stopped := strings.CutPrefix(cause, "fio: terminating on signal "); stopped {
		return output.Failure("the run did not finish: it was terminated by signal " + signal)
	}
	if _, cause, failed := strings.Cut(cause, "err="); failed {
		return output.Failure("job error " + cause)
	}
	return nil
}

// progress gives the longest run time and the bytes moved.
func (r *Report) progress() (runtime, bytes float64) {
	for _, job := range r.Jobs {
		for _, io := range job.IO {
			runtime, bytes = max(runtime, io.runtime), bytes+io.bytes
		}
	}
	return runtime, bytes
}

// dropStatusReports drops the reports of --status-interval that a later one includes.
func dropStatusReports(reports []Report) []Report {
	var kept []Report
	cumulative := false
	for _, report := range reports {
		if cumulative = len(kept) > 0 && report.continues(&kept[len(kept)-1], cumulative); cumulative {
			report.Failure = cmp.Or(kept[len(kept)-1].Failure, report.Failure)
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, report)
	}
	return kept
}

// continues reports whether r is a later state of the same run as earlier.
func (r *Report) continues(earlier *Report, cumulative bool) bool {
	runtime, bytes := r.progress()
	earlierRuntime, earlierBytes := earlier.progress()
	if len(r.Jobs) == 0 || len(r.Jobs) != len(earlier.Jobs) || r.Jobs[0].Name != earlier.Jobs[0].Name ||
		runtime < earlierRuntime || bytes < earlierBytes {
		return false
	}
	if r.time > 0 && earlier.time > 0 {
		// A run of its own cannot have started before the other was printed.
		return r.time >= earlier.time && r.time-earlier.time < runtime
	}
	return cumulative || runtime > 1.1*earlierRuntime && bytes > 1.1*earlierBytes
}

// AddTo gives one measurement for each load. Jobs of one group ran at once, so
// those with the same load add up. Groups ran one after another.
func (r *Report) AddTo(out *output.Results) {
	if r.Failure != nil {
		out.Refuse(r.Failure)
		return
	}
	type load struct {
		group int
		id    string
	}
	var loads []load
	jobs, loadsIn := map[load][]JobResult{}, map[int]int{}
	for _, job := range r.Jobs {
		m := output.NewMeasurement(r.Engine, output.Disk)
		job.describe(&m, 1)
		key := load{job.group, m.WorkloadID() + job.Options["ioengine"]}
		if r.GroupsUnknown {
			key.id += job.Name
		}
		if jobs[key] == nil {
			loads = append(loads, key)
			loadsIn[job.group]++
		}
		jobs[key] = append(jobs[key], job)
	}
	measurements, uses := make([]output.Measurement, 0, len(loads)), map[string]int{}
	for _, key := range loads {
		m, err := r.measure(jobs[key])
		if err != nil {
			out.Refuse(fmt.Errorf("job %s: %w", output.Excerpt(m.Name), err))
			continue
		}
		if loadsIn[key.group] > 1 && r.GroupsUnknown {
			m.AddDoubt("concurrent-jobs", "unless the job file had stonewall, which kubestr's default has not, "+
				"these jobs ran at once and each got only a part of the disk")
		} else if loadsIn[key.group] > 1 {
			m.AddDoubt("concurrent-jobs", "different fio jobs ran at once, so each got only a part of the disk; "+
				"put stonewall between them")
		}
		measurements = append(measurements, m)
		uses[m.WorkloadID()]++
	}
	for _, m := range measurements {
		if uses[m.WorkloadID()] > 1 { // they differ in something that no parameter shows
			m.SetTextParam("job", m.Name)
		}
		if r.trimmed != "" {
			m.AddDoubt("trimmed", "fio's report %s, so jobs may be missing from the total; paste all of it", r.trimmed)
		}
		if args, pasted := out.Arguments(); pasted && statesBlock(args) {
			delete(m.Load, "block") // The command knows it better than the figures do.
		}
		m.UnixTime = r.time
		out.Add(m)
	}
}

// measure adds up jobs that ran at once with the same load.
func (r *Report) measure(jobs []JobResult) (output.Measurement, error) {
	m := output.NewMeasurement(r.Engine, output.Disk)
	m.Name, m.Version = jobs[0].Name, strings.TrimPrefix(r.Version, "fio-")
	total := jobs[0]
	for i, job := range jobs {
		if job.failure != "" {
			return m, output.Failure("error " + job.failure)
		}
		if i > 0 {
			total.sync, total.cpu = latencies{}, total.cpu+job.cpu
			for d := range total.IO {
				total.IO[d] = total.IO[d].plus(job.IO[d])
			}
		}
	}
	all := total.total()
	if all.IOPS == 0 && all.Bandwidth == 0 {
		return m, output.Failure("it did no I/O")
	}
	all.report(&m, "")
	for d, io := range total.IO[:mixed] {
		io.report(&m, record.MetricName(directions[d]+"-"))
	}
	total.sync.report(&m, "sync-")
	m.SetCount("operations", all.ios)
	m.SetCount("bytes", all.bytes)
	m.SetCount("cpu-ns", total.cpu/output.Nano)
	total.describe(&m, max(float64(len(jobs)), total.copies))
	total.addTraits(&m)
	total.addDoubts(&m)
	if r.Form != "" {
		m.Origin, m.Form = fmt.Sprintf("%s %.0f %.0f", m.Name, all.IOPS, math.Floor(all.Bandwidth/output.Kibi)), r.Form
	}
	return m, nil
}

func (j *JobResult) total() IOStats {
	if j.IO[mixed].IOPS > 0 {
		return j.IO[mixed]
	}
	return j.IO[0].plus(j.IO[1]).plus(j.IO[2])
}

// plus adds I/O that went on at once. Percentiles cannot be added, so a sum has none.
func (a IOStats) plus(b IOStats) IOStats {
	if a.IOPS == 0 && a.Bandwidth == 0 {
		return b
	}
	if b.IOPS == 0 && b.Bandwidth == 0 {
		return a
	}
	sum := IOStats{
		IOPS: a.IOPS + b.IOPS, Bandwidth: a.Bandwidth + b.Bandwidth, ios: a.ios + b.ios, bytes: a.bytes + b.bytes,
	}
	if a.mean > 0 && b.mean > 0 {
		sum.mean = (a.mean*a.IOPS + b.mean*b.IOPS) / sum.IOPS
	}
	return sum
}

func (a IOStats) report(m *output.Measurement, prefix record.MetricName) {
	m.SetKnown(prefix+record.IOPS, a.IOPS)
	m.SetKnown(prefix+record.Bandwidth, a.Bandwidth)
	if a.IOPS > 0 || a.Bandwidth > 0 {
		a.latencies.report(m, prefix)
	}
}

func (l latencies) report(m *output.Measurement, prefix record.MetricName) {
	m.SetKnown(prefix+record.LatencyMean, l.mean)
	m.SetKnown(prefix+record.LatencyP50, l.p50)
	m.SetKnown(prefix+record.LatencyP99, l.p99)
	m.SetKnown(prefix+record.LatencyP999, l.p999)
}

// setPercentile keeps the ranks that tare reports.
func (l *latencies) setPercentile(rank, seconds float64) {
	switch rank {
	case 50:
		l.p50 = seconds
	case 99:
		l.p99 = seconds
	case 99.9:
		l.p999 = seconds
	}
}
