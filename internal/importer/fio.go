package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
)

// fioDirections are the kinds of I/O that fio accounts for apart.
// unified_rw_reporting prints their sum as mixed, beside them or in their place.
var fioDirections = [...]string{"read", "write", "trim", "mixed"}

const fioMixed = 3

// A fioReport is one printing of all jobs: a whole run, or its status so far.
type fioReport struct {
	engine, version string
	form            string  // set where one run is often saved in several
	time            float64 // seconds since 1970, or 0
	jobs            []fioJob
	failure         error
	// groupsUnknown is set where the output does not show which jobs ran at once.
	groupsUnknown bool
}

// A fioJob is one job, or one group of them under group_reporting.
type fioJob struct {
	name    string
	group   int
	options fioOptions // empty where the output does not show them
	copies  float64    // the jobs that this one sums, where known
	io      [len(fioDirections)]fioIO
	sync    fioLatency
	cpu     float64 // seconds, where known
	failure string
	// bypassed says that the device saw few of the reads.
	bypassed bool
}

type fioIO struct {
	iops, bandwidth float64
	ios, bytes      float64
	runtime         float64 // seconds
	fioLatency
}

// A fioLatency is in seconds. The mean includes submission and the percentiles
// do not, as fio prints them by default.
type fioLatency struct{ mean, p50, p99, p999 float64 }

var fioFailure = regexp.MustCompile(`fio: (?:terminating on signal \d+|pid=\d+, err=.*)`)

func readFio(text string, out *findings) {
	var reports []fioReport
	for _, read := range []func(string, *findings) []fioReport{readFioJSON, readFioTerse, readFioText} {
		reports = append(reports, withoutTwins(read(text, out), reports)...)
	}
	for _, report := range reports {
		report.emit(out)
	}
	for line := range lines(text) {
		if cause, ok := strings.CutPrefix(line, "fio: "); ok && len(reports) == 0 {
			out.refuse(errors.New(excerpt(cause)))
			return
		}
	}
}

// withoutTwins drops the runs that were also printed in a more exact form, as
// by --output-format=normal,json.
func withoutTwins(reports, exact []fioReport) []fioReport {
	return slices.DeleteFunc(reports, func(r fioReport) bool {
		if len(exact) == 0 || !r.resembles(&exact[0]) {
			return false
		}
		exact = exact[1:]
		return true
	})
}

func (r *fioReport) resembles(other *fioReport) bool {
	if len(r.jobs) == 0 || len(other.jobs) == 0 {
		return r.failure != nil
	}
	a, b := r.jobs[0].total().iops, other.jobs[0].total().iops
	return r.jobs[0].name == other.jobs[0].name && math.Abs(a-b) <= 1+0.01*b
}

// fioComplaint finds what fio says outside its report about a run that went wrong.
func fioComplaint(text string) error {
	if !strings.Contains(text, "fio: ") {
		return nil
	}
	if cause := fioFailure.FindString(text); strings.Contains(cause, "signal") {
		return fmt.Errorf("%w: it was terminated by signal %s", errUnfinished, cause[strings.LastIndex(cause, " ")+1:])
	} else if cause != "" {
		_, cause, _ = strings.Cut(cause, "err=")
		return errors.New("job error " + excerpt(cause))
	}
	return nil
}

// progress gives the longest run time and the bytes moved.
func (r *fioReport) progress() (runtime, bytes float64) {
	for _, job := range r.jobs {
		for _, io := range job.io {
			runtime, bytes = max(runtime, io.runtime), bytes+io.bytes
		}
	}
	return runtime, bytes
}

// lastOfEach drops the reports of --status-interval that a later one includes.
func lastOfEach(reports []fioReport) []fioReport {
	var kept []fioReport
	cumulative := false
	for _, report := range reports {
		if cumulative = len(kept) > 0 && report.continues(&kept[len(kept)-1], cumulative); cumulative {
			report.failure = cmp.Or(kept[len(kept)-1].failure, report.failure)
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, report)
	}
	return kept
}

// continues reports whether r is a later state of the same run as earlier.
func (r *fioReport) continues(earlier *fioReport, cumulative bool) bool {
	runtime, bytes := r.progress()
	earlierRuntime, earlierBytes := earlier.progress()
	if len(r.jobs) == 0 || len(r.jobs) != len(earlier.jobs) || r.jobs[0].name != earlier.jobs[0].name ||
		runtime < earlierRuntime || bytes < earlierBytes {
		return false
	}
	if r.time > 0 && earlier.time > 0 {
		// A run of its own cannot have started before the other was printed.
		return r.time >= earlier.time && r.time-earlier.time < runtime
	}
	return cumulative || runtime > 1.1*earlierRuntime && bytes > 1.1*earlierBytes
}

// emit gives one measurement for each load. Jobs of one group ran at once, so
// those with the same load add up. Groups ran one after another.
func (r *fioReport) emit(out *findings) {
	if r.failure != nil {
		out.refuse(r.failure)
		return
	}
	type load struct {
		group int
		id    string
	}
	var loads []load
	jobs, loadsIn := map[load][]fioJob{}, map[int]int{}
	for _, job := range r.jobs {
		m := newMeasurement(r.engine, disk)
		job.describe(&m, 1)
		key := load{job.group, m.workloadID() + job.options["ioengine"]}
		if r.groupsUnknown {
			key.id += job.name
		}
		if jobs[key] == nil {
			loads = append(loads, key)
			loadsIn[job.group]++
		}
		jobs[key] = append(jobs[key], job)
	}
	measurements, uses := make([]Measurement, 0, len(loads)), map[string]int{}
	for _, key := range loads {
		m, err := r.measure(jobs[key])
		if err != nil {
			out.refuse(fmt.Errorf("job %s: %w", excerpt(m.Name), err))
			continue
		}
		if loadsIn[key.group] > 1 && r.groupsUnknown {
			m.doubt("concurrent-jobs", "unless the job file had stonewall, which kubestr's default has not, these jobs ran at once and each got only a share of the disk")
		} else if loadsIn[key.group] > 1 {
			m.doubt("concurrent-jobs", "different fio jobs ran at once, so each got only a share of the disk; put stonewall between them")
		}
		measurements = append(measurements, m)
		uses[m.workloadID()]++
	}
	for _, m := range measurements {
		if uses[m.workloadID()] > 1 { // they differ in something that no parameter shows
			m.textParam("job", m.Name)
		}
		out.add(m)
	}
}

// measure adds up jobs that ran at once with the same load.
func (r *fioReport) measure(jobs []fioJob) (Measurement, error) {
	m := newMeasurement(r.engine, disk)
	m.Name, m.Version = jobs[0].name, strings.TrimPrefix(r.version, "fio-")
	total := jobs[0]
	for i, job := range jobs {
		if job.failure != "" {
			return m, errors.New("error " + excerpt(job.failure))
		}
		if i > 0 {
			total.sync, total.cpu = fioLatency{}, total.cpu+job.cpu
			for d := range total.io {
				total.io[d] = total.io[d].plus(job.io[d])
			}
		}
	}
	all := total.total()
	if all.iops == 0 && all.bandwidth == 0 {
		return m, errors.New("it did no I/O")
	}
	all.report(&m, "")
	for d, io := range total.io[:fioMixed] {
		io.report(&m, record.MetricName(fioDirections[d]+"-"))
	}
	total.sync.report(&m, "sync-")
	m.count("operations", all.ios)
	m.count("bytes", all.bytes)
	m.count("cpu-ns", total.cpu/nano)
	total.describe(&m, max(float64(len(jobs)), total.copies))
	total.doubt(&m)
	if r.form != "" {
		m.origin, m.form = fmt.Sprintf("%s %.0f %.0f", m.Name, all.iops, math.Floor(all.bandwidth/kibi)), r.form
	}
	return m, nil
}

func (j *fioJob) total() fioIO {
	if j.io[fioMixed].iops > 0 {
		return j.io[fioMixed]
	}
	return j.io[0].plus(j.io[1]).plus(j.io[2])
}

// plus adds I/O that went on at once. Percentiles cannot be added, so a sum has none.
func (a fioIO) plus(b fioIO) fioIO {
	if a.iops == 0 && a.bandwidth == 0 {
		return b
	}
	if b.iops == 0 && b.bandwidth == 0 {
		return a
	}
	sum := fioIO{iops: a.iops + b.iops, bandwidth: a.bandwidth + b.bandwidth, ios: a.ios + b.ios, bytes: a.bytes + b.bytes}
	if a.mean > 0 && b.mean > 0 {
		sum.mean = (a.mean*a.iops + b.mean*b.iops) / sum.iops
	}
	return sum
}

func (a fioIO) report(m *Measurement, prefix record.MetricName) {
	m.setKnown(prefix+record.IOPS, a.iops)
	m.setKnown(prefix+record.Bandwidth, a.bandwidth)
	if a.iops > 0 || a.bandwidth > 0 {
		a.fioLatency.report(m, prefix)
	}
}

func (l fioLatency) report(m *Measurement, prefix record.MetricName) {
	m.setKnown(prefix+record.LatencyMean, l.mean)
	m.setKnown(prefix+record.LatencyP50, l.p50)
	m.setKnown(prefix+record.LatencyP99, l.p99)
	m.setKnown(prefix+record.LatencyP999, l.p999)
}

// setPercentile keeps the ranks that tare reports.
func (l *fioLatency) setPercentile(rank, seconds float64) {
	switch rank {
	case 50:
		l.p50 = seconds
	case 99:
		l.p99 = seconds
	case 99.9:
		l.p999 = seconds
	}
}
