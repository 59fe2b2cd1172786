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

	"tare/internal/tool/output"
)

var (
	declarationPattern = regexp.MustCompile(`^(.+): \(g=(\d+)\): rw=(\w+), bs=(.+), ioengine=(\S+), iodepth=(\d+)`)
	blockRangePattern  = regexp.MustCompile(`([\d.]+)([KkMG]?)(i?B?)-([\d.]+[KkMG]?i?B?)`)
	headingPattern     = regexp.MustCompile(`^(.+): \(groupid=(\d+), jobs=(\d+)\): err= *(.*?): pid=(\d+)`)
	ratesPattern       = regexp.MustCompile(`^(read|write|trim|mixed): IOPS=([\d.]+)([kM]?), ` +
		`BW=([\d.]+)([KkMGT]?)(i?)B/s \(([\d.]+)([KkMGT]?)(i?)B/s\).*/(\d+)msec\)`)
	oldRatesPattern         = regexp.MustCompile(`^(read|write|trim) ?: io=.*, bw=([\d.]+) ?([KMG]?)B/s, iops=(\d+) ?,`)
	meanPattern             = regexp.MustCompile(`^(?:lat|sync) \(([num]sec)\): min=.* avg= *([\d.]+),`)
	percentilesTitlePattern = regexp.MustCompile(`^(?:c?lat|sync) percentiles \(([num]sec)\)`)
	percentilePattern       = regexp.MustCompile(`([\d.]+)th=\[ *(\d+)\]`)
	issuedPattern           = regexp.MustCompile(`^issued rwts?: total=(\d+),(\d+),(\d+)`)
	devicePattern           = regexp.MustCompile(`^\S+: ios=(\d+)/\d+,.* merge=(\d+)/`)

	timeUnits = map[string]float64{"nsec": output.Nano, "usec": output.Micro, "msec": output.Milli}
)

// A textReport gathers the lines of one run in fio's normal output.
type textReport struct {
	Report
	declared map[string]ReportedOptions // by group and name
	ofGroup  map[string]ReportedOptions // nil where a group's jobs differ
	pids     map[string]int             // each job's place in jobs
	started  bool
	closed   bool // the last job's figures are complete

	job            *JobResult
	latency        *latencies // what the lines now describe
	percentileUnit float64    // of the percentiles that follow; 0 for those not wanted
	// deviceReads is the most reads that any device saw, if fio says.
	deviceReads *float64
}

func readText(text string, _ *output.Results) []Report {
	var reports []Report
	var t *textReport
	next := func() {
		if t != nil && (t.started || len(t.Jobs) > 0) {
			reports = append(reports, t.report())
		}
		t = &textReport{
			declared: map[string]ReportedOptions{}, ofGroup: map[string]ReportedOptions{}, pids: map[string]int{},
		}
		t.Engine = "fio"
	}
	next()
	for line := range output.Lines(text) {
		switch {
		case len(reports) > output.MaxResults || len(t.Jobs) > output.MaxResults:
		case strings.Contains(line, ": (g="):
			if t.started || len(t.Jobs) > 0 {
				next()
			}
			t.declare(declarationPattern.FindStringSubmatch(line))
		case strings.HasPrefix(line, "fio-") && !strings.Contains(line, " "):
			t.Version = line
		case strings.HasPrefix(line, "Starting ") && len(t.declared) > 0:
			t.started = true
		case strings.Contains(line, ": (groupid="):
			t.open(headingPattern.FindStringSubmatch(line))
		default:
			t.Failure = cmp.Or(t.Failure, failureIn(line))
			t.read(line)
		}
	}
	next()
	return reports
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

func (t *textReport) open(m []string) {
	t.job, t.latency, t.closed = nil, nil, false
	if m == nil {
		return
	}
	job := JobResult{
		Name: m[1], group: int(output.Number(m[2])), copies: output.Number(m[3]), Options: t.declared[m[2]+" "+m[1]],
	}
	if job.copies > 1 {
		job.Options = t.ofGroup[m[2]]
	}
	if m[4] != "0" {
		job.failure = m[4]
	}
	// --status-interval prints the same process again.
	key := m[5] + " " + m[1]
	i, again := t.pids[key]
	if !again {
		i = len(t.Jobs)
		t.pids[key], t.Jobs = i, append(t.Jobs, job)
	}
	t.Jobs[i] = job
	t.job = &t.Jobs[i]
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
	} else {
		t.latency = nil
		return
	}
	slot := &t.job.IO[slices.Index(directions[:], m[1])]
	*slot, t.latency = io, &slot.latencies
}

// readIssued also corrects IOPS that lost a carry, such as 14.0k for 14.97k.
func (t *textReport) readIssued(m []string) {
	if m == nil {
		return
	}
	for d := range mixed {
		io := &t.job.IO[d]
		io.ios = output.Number(m[1+d])
		exact := io.ios / io.runtime
		if math.Mod(io.IOPS, 1000) == 0 && io.IOPS < 100_000 && math.Abs(exact-io.IOPS-1000) < 100 {
			io.IOPS = exact
		}
	}
}

func (t *textReport) report() Report {
	if !t.closed {
		t.Failure = cmp.Or(t.Failure, fmt.Errorf("%w: there is no \"Run status\" summary", output.ErrUnfinished))
	}
	for i := range t.Jobs {
		t.Jobs[i].bypassed = t.deviceReads != nil && *t.deviceReads > 0 && *t.deviceReads < t.Jobs[i].IO[0].ios/10
	}
	return t.Report
}
