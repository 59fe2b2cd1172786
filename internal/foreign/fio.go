package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"tare/internal/record"
	"tare/internal/unit"
)

// fioDirections are the kinds of I/O that fio accounts for apart.
var fioDirections = [...]string{"read", "write", "trim"}

// A fioReport is one printing of all jobs: a whole run, or its status so far.
type fioReport struct {
	engine, version string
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
	before := out.count()
	// One run may be printed in several forms. The most exact one is taken.
	for _, read := range []func(string, *findings) []fioReport{readFioJSON, readFioTerse, readFioText} {
		if reports := read(text, out); len(reports) > 0 {
			for _, report := range reports {
				report.emit(out)
			}
			return
		}
	}
	for line := range lines(text) {
		if strings.HasPrefix(line, "fio: ") && out.count() == before {
			out.refuse(errors.New(excerpt(strings.TrimPrefix(line, "fio: "))))
		}
	}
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
	var all fioIO
	for _, io := range total.io {
		all = all.plus(io)
	}
	if all.iops == 0 && all.bandwidth == 0 {
		return m, errors.New("it did no I/O")
	}
	all.report(&m, "")
	for d, io := range total.io {
		io.report(&m, record.MetricName(fioDirections[d]+"-"))
	}
	total.sync.report(&m, "sync-")
	m.count("operations", all.ios)
	m.count("bytes", all.bytes)
	m.count("cpu-ns", total.cpu/nano)
	total.describe(&m, max(float64(len(jobs)), total.copies))
	total.doubt(&m)
	m.origin = fmt.Sprintf("%.6g", all.iops)
	return m, nil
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

// describe sets the parameters. A job whose options are not shown goes by its name.
func (j *fioJob) describe(m *Measurement, jobs float64) {
	m.countParam("jobs", jobs)
	o := j.options
	if len(o) == 0 {
		m.textParam("job", j.name)
		return
	}
	pattern := o.pattern()
	m.textParam("pattern", pattern)
	if block := o.block(); block > 0 {
		m.sizeParam("block", block)
	} else {
		m.textParam("block", cmp.Or(o["bssplit"], o["bsrange"], o["bs"]))
	}
	m.countParam("depth", number(cmp.Or(o["iodepth"], "1")))
	if pattern == "randrw" || pattern == "rw" {
		m.textParam("reads", unit.Percent(j.readShare()))
	}
	if o.buffered() {
		m.switchParam("direct", false)
	}
	if o.on("fsync") || o.on("fdatasync") {
		m.switchParam("fsync", true)
	}
	if limit := number(o["rate_iops"]) * jobs; limit > 0 {
		m.textParam("offered", unit.Rate(limit).String())
	} else {
		m.textParam("offered", cmp.Or(o["rate_iops"], o["rate"]))
	}
	_, m.Paced = m.Params["offered"]
}

// readShare falls back on the measured mix, to the nearest 5%, for the forms that do not state it.
func (j *fioJob) readShare() float64 {
	if share := number(j.options["rwmixread"]); share >= 0 {
		return share / 100
	}
	if share := number(j.options["rwmixwrite"]); share >= 0 {
		return 1 - share/100
	}
	if all := j.io[0].iops + j.io[1].iops; !j.options.complete() && all > 0 {
		return math.Round(20*j.io[0].iops/all) / 20
	}
	return 0.5
}

func (j *fioJob) doubt(m *Measurement) {
	const fasterThanAnyDisk = 5 * micro
	o, read := j.options, j.io[0]
	synced := o.on("fsync") || o.on("fdatasync") || o.on("sync")
	if o.buffered() && (read.iops > 0 || !synced) || j.bypassed || read.mean > 0 && read.mean < fasterThanAnyDisk {
		m.doubt("cached", "fio's I/O went through the page cache, so this may measure memory and not the disk; use direct=1")
	}
	if m.Paced {
		m.doubt("rate-capped", "fio was held to a rate, so IOPS and bandwidth show that cap and not what the disk can do; compare the latencies")
	}
}
