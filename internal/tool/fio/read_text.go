package fio

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"tare/internal/tool/output"
)

var (
	declarationPattern = regexp.MustCompile(`^(.+): \(g=(\d+)\): rw=(\w+), bs=(.+), ioengine=(\S+), iodepth=(\d+)`)
	blockRangePattern  = regexp.MustCompile(`([\d.]+)([KkMG]?)(i?B?)-([\d.]+[KkMG]?i?B?)`)
	headingPattern     = regexp.MustCompile(`^(.+): \(groupid=(\d+), jobs=(\d+)\): err= *(.*?): pid=(\d+)(?:: (.*))?`)
	ratesPattern       = regexp.MustCompile(`^(read|write|trim|mixed): IOPS=([\d.]+)([kM]?), ` +
		`BW=([\d.]+)([KkMGT]?)(i?)(?:B/s)? \(([\d.]+)([KkMGT]?)(i?)(?:B/s)?\).*/(\d+)msec\)`)
	oldRatesPattern = regexp.MustCompile(`^(read|write|trim) ?: io=.*, bw=([\d.]+) ?([KMG]?)B/s, iops=(\d+) ?,` +
		`(?: runt= *(\d+)msec)?`)
	meanPattern             = regexp.MustCompile(`^(?:lat|sync) \(([num]sec)\): min=.* avg= *([\d.]+),`)
	percentilesTitlePattern = regexp.MustCompile(`^(?:c?lat|sync) percentiles \(([num]sec)\)`)
	percentilePattern       = regexp.MustCompile(`([\d.]+)th=\[ *(\d+)\]`)
	issuedPattern           = regexp.MustCompile(`^issued(?: rwts?| *): total=(?:r=)?(\d+)(?:,|/w=)(\d+)(?:,|/d=)(\d+)`)
	depthPattern            = regexp.MustCompile(`^latency *: target=.* depth=(\d+)$`)
	devicePattern           = regexp.MustCompile(`^\S+: ios=(\d+)/\d+,.* merge=(\d+)/`)

	timeUnits = map[string]float64{"nsec": output.Nano, "usec": output.Micro, "msec": output.Milli}
)

// A textReport gathers the lines of one run in fio's normal output.
type textReport struct {
	Report
	declared map[string]ReportedOptions // by group and name
	ofGroup  map[string]ReportedOptions // nil where a group's jobs differ
	pids     []string                   // of each job
	hasPID   map[string]bool
	// started is how many jobs fio said that it starts, and clients on how many machines, with --client.
	started, clients float64
	printed          time.Time // when the last job's figures were, if that is known
	whole            bool      // the last job has all its figures
	closed           bool      // its summary has begun
	summed           bool      // the sum of its clients has begun

	job            *JobResult
	latency        *latencies // what the lines now describe
	percentileUnit float64    // of the percentiles that follow; 0 for those not wanted
	// deviceReads is the most reads that any device saw, if fio says.
	deviceReads *float64
}

func (t *textReport) declare(m []string) {
	if m == nil {
		return
	}
	options := ReportedOptions{"rw": m[3], "bs": m[4], "ioengine": m[5], "iodepth": m[6]}
	// The sizes are listed for reads, writes and trims.
	if sizes := blockRangePattern.FindAllStringSubmatch(m[4], 3); len(sizes) > 1 {
		size := sizes[0]
		if strings.HasSuffix(m[3], "write") {
			size = sizes[1]
		}
		base := float64(output.Kibi)
		if size[3] == "B" {
			base = 1000
		}
		options["bs"] = size[0]
		if size[1]+size[2]+size[3] == size[4] {
			bytes := math.Round(output.Number(size[1]) * output.Scale(size[2], base))
			options["bs"] = strconv.FormatFloat(bytes, 'f', 0, 64)
		}
	}
	t.declared[m[2]+" "+m[1]] = options
	if others, known := t.ofGroup[m[2]]; known && !maps.Equal(others, options) {
		options = nil
	}
	t.ofGroup[m[2]] = options
}

func (t *textReport) open(h heading) {
	job := JobResult{Name: h.name, group: int(output.Number(h.group)), copies: h.copies, failure: h.failure}
	t.Jobs, t.pids, t.printed = append(t.Jobs, job), append(t.pids, h.pid+" "+h.name), h.printed
	t.hasPID[h.pid+" "+h.name] = true
	t.job, t.latency, t.whole, t.closed = &t.Jobs[len(t.Jobs)-1], nil, false, false
}

func (t *textReport) read(line string) {
	switch {
	case strings.HasPrefix(line, "Run status group"):
		t.job, t.closed = nil, true
	case t.closed && strings.Contains(line, ": ios="):
		if m := devicePattern.FindStringSubmatch(line); m != nil {
			t.deviceReads = new(max(*cmp.Or(t.deviceReads, new(0.0)), output.Number(m[1])+output.Number(m[2])))
		}
	case t.job == nil:
	case strings.Contains(line, ": IOPS="), strings.Contains(line, ": io="):
		t.readRates(line)
	case strings.HasPrefix(line, "fsync/"):
		t.latency = &t.job.sync
	case strings.HasPrefix(line, "cpu "):
		t.whole = true
	case strings.HasPrefix(line, "latency ") && t.job.copies == 1:
		t.job.hints = ReportedOptions{"iodepth": output.Capture(depthPattern, line)}
	case strings.HasPrefix(line, "issued "):
		t.readIssued(issuedPattern.FindStringSubmatch(line))
	case t.latency == nil:
	case strings.Contains(line, " percentiles ("):
		t.percentileUnit = timeUnits[output.Capture(percentilesTitlePattern, line)]
	case line[0] == '|' && t.percentileUnit > 0:
		for _, m := range percentilePattern.FindAllStringSubmatch(line, -1) {
			t.latency.setPercentile(output.Number(m[1]), output.Number(m[2])*t.percentileUnit)
		}
	default:
		if m := meanPattern.FindStringSubmatch(line); m != nil {
			t.latency.mean = output.Number(m[2]) * timeUnits[m[1]]
		}
	}
}

func (t *textReport) readRates(line string) {
	var io IOStats
	m := ratesPattern.FindStringSubmatch(line)
	if m != nil {
		bytes := func(f []string) float64 {
			if f[2] == "i" {
				return output.Number(f[0]) * output.Scale(f[1], output.Kibi)
			}
			return output.Number(f[0]) * output.Scale(f[1], 1000)
		}
		io = IOStats{
			IOPS: output.Number(m[2]) * output.Scale(m[3], 1000), Bandwidth: bytes(m[4:7]),
			runtime: output.Number(m[10]) * output.Milli,
		}
		// Some versions round 14.97 to 14.0. The figure in the other unit shows it.
		if other := bytes(m[7:10]); strings.HasSuffix(m[4], ".0") && other > io.Bandwidth*(1+0.5/output.Number(m[4])) {
			io.Bandwidth = other
		}
	} else if m = oldRatesPattern.FindStringSubmatch(line); m != nil {
		io = IOStats{IOPS: output.Number(m[4]), Bandwidth: output.Number(m[2]) * output.Scale(m[3], output.Kibi)}
		io.runtime = output.Number(cmp.Or(m[5], "0")) * output.Milli
	} else {
		t.latency = nil
		return
	}
	slot := &t.job.IO[slices.Index(directions[:], m[1])]
	*slot, t.latency = io, &slot.latencies
}

// readIssued also corrects IOPS that are off by more than rounding: those that lost a carry,
// such as 14.0k for 14.97k, and those that lost their fraction, such as 2 for 2.8.
func (t *textReport) readIssued(m []string) {
	if m == nil {
		return
	}
	for d := range mixed {
		io := &t.job.IO[d]
		io.ios = output.Number(m[1+d])
		exact := io.ios / io.runtime
		lostCarry := math.Mod(io.IOPS, 1000) == 0 && io.IOPS < 100_000 && math.Abs(exact-io.IOPS-1000) < 100
		if lostFraction := io.IOPS < 100 && math.Floor(exact) == io.IOPS; lostCarry || lostFraction {
			io.IOPS = exact
		}
	}
}

// report gives the jobs their options, and judges whether all of them are there.
func (t *textReport) report(endsMidLine bool) Report {
	for i := range t.Jobs {
		job, group := &t.Jobs[i], strconv.Itoa(t.Jobs[i].group)
		job.Options = t.declared[group+" "+job.Name]
		if job.copies > 1 {
			job.Options = t.ofGroup[group]
		}
		job.bypassed = t.deviceReads != nil && *t.deviceReads > 0 && *t.deviceReads < job.IO[0].ios/10
	}
	unfinished := func(cause string) {
		t.Failure = cmp.Or(t.Failure, fmt.Errorf("%w, or was not pasted whole: %s", output.ErrUnfinished, cause))
	}
	lacking := fmt.Sprintf("has the figures of %.0f of its %.0f jobs", t.copies(), t.started)
	switch {
	case len(t.Jobs) == 0:
		unfinished("no job has its figures")
	case t.copies() < t.started && (!t.closed || t.clients > 1):
		unfinished("it " + lacking)
	case t.copies() < t.started:
		t.trimmed = lacking
	case t.closed || t.summed:
	case t.whole || !endsMidLine && t.Jobs[len(t.Jobs)-1].hasEveryDirection():
		t.trimmed = `stops before its "Run status" summary`
	default:
		unfinished("it stops within a job's figures")
	}
	return t.Report
}

// copies counts the jobs that have figures.
func (t *textReport) copies() (n float64) {
	for _, job := range t.Jobs {
		n += job.copies
	}
	return n
}

// hasEveryDirection reports whether a job that was cut short has the rates of all that it is known to do.
func (j *JobResult) hasEveryDirection() bool {
	if len(j.Options) == 0 {
		return j.copies == 1 && j.total().Bandwidth > 0
	}
	both := strings.HasSuffix(j.Options.pattern(), "rw") || strings.HasSuffix(j.Options.pattern(), "trimwrite")
	return j.total().Bandwidth > 0 && (!both || j.IO[1].Bandwidth > 0 && j.IO[0].Bandwidth+j.IO[2].Bandwidth > 0)
}
