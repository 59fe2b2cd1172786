package importer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	fioDeclaration = regexp.MustCompile(`^(.+): \(g=(\d+)\): rw=(\w+), bs=(.+), ioengine=(\S+), iodepth=(\d+)`)
	fioBlockRange  = regexp.MustCompile(`([\d.]+)([KkMG]?)(i?B?)-([\d.]+[KkMG]?i?B?)`)
	fioHeading     = regexp.MustCompile(`^(.+): \(groupid=(\d+), jobs=(\d+)\): err= *(.*?): pid=(\d+)`)
	fioRates       = regexp.MustCompile(`^(read|write|trim|mixed): IOPS=([\d.]+)([kM]?), BW=([\d.]+)([KkMGT]?)(i?)B/s \(([\d.]+)([KkMGT]?)(i?)B/s\).*/(\d+)msec\)`)
	fioOldRates    = regexp.MustCompile(`^(read|write|trim) ?: io=.*, bw=([\d.]+) ?([KMG]?)B/s, iops=(\d+) ?,`)
	fioMean        = regexp.MustCompile(`^(?:lat|sync) \(([num]sec)\): min=.* avg= *([\d.]+),`)
	fioRanksTitle  = regexp.MustCompile(`^(?:c?lat|sync) percentiles \(([num]sec)\)`)
	fioRank        = regexp.MustCompile(`([\d.]+)th=\[ *(\d+)\]`)
	fioIssued      = regexp.MustCompile(`^issued rwts?: total=(\d+),(\d+),(\d+)`)
	fioDevice      = regexp.MustCompile(`^\S+: ios=(\d+)/\d+,.* merge=(\d+)/`)

	fioTimeUnits = map[string]float64{"nsec": nano, "usec": micro, "msec": milli}
)

// A fioText gathers the lines of one run in fio's normal output.
type fioText struct {
	fioReport
	declared map[string]fioOptions // by group and name
	ofGroup  map[string]fioOptions // nil where a group's jobs differ
	pids     map[string]int        // each job's place in jobs
	started  bool
	closed   bool // the last job's figures are complete

	job      *fioJob
	latency  *fioLatency // what the lines now describe
	rankUnit float64     // of the percentiles that follow; 0 for those not wanted
	// deviceReads is the most reads that any device saw, if fio says.
	deviceReads *float64
}

func readFioText(text string, _ *findings) []fioReport {
	var reports []fioReport
	var t *fioText
	next := func() {
		if t != nil && (t.started || len(t.jobs) > 0) {
			reports = append(reports, t.report())
		}
		t = &fioText{declared: map[string]fioOptions{}, ofGroup: map[string]fioOptions{}, pids: map[string]int{}}
		t.engine = "fio"
	}
	next()
	for line := range lines(text) {
		switch {
		case len(reports) > maxResults || len(t.jobs) > maxResults:
		case strings.Contains(line, ": (g="):
			if t.started || len(t.jobs) > 0 {
				next()
			}
			t.declare(fioDeclaration.FindStringSubmatch(line))
		case strings.HasPrefix(line, "fio-") && !strings.Contains(line, " "):
			t.version = line
		case strings.HasPrefix(line, "Starting ") && len(t.declared) > 0:
			t.started = true
		case strings.Contains(line, ": (groupid="):
			t.open(fioHeading.FindStringSubmatch(line))
		default:
			t.failure = cmp.Or(t.failure, fioComplaint(line))
			t.read(line)
		}
	}
	next()
	return reports
}

func (t *fioText) declare(m []string) {
	if m == nil {
		return
	}
	options := fioOptions{"rw": m[3], "bs": m[4], "ioengine": m[5], "iodepth": m[6]}
	// The sizes are listed for reads, writes and trims.
	if sizes := fioBlockRange.FindAllStringSubmatch(m[4], 3); len(sizes) > 1 {
		size := sizes[0]
		if strings.HasSuffix(m[3], "write") {
			size = sizes[1]
		}
		base := float64(kibi)
		if size[3] == "B" {
			base = 1000
		}
		if options["bs"] = size[0]; size[1]+size[2]+size[3] == size[4] {
			options["bs"] = strconv.FormatFloat(math.Round(number(size[1])*scale(size[2], base)), 'f', 0, 64)
		}
	}
	t.declared[m[2]+" "+m[1]] = options
	if others, known := t.ofGroup[m[2]]; known && !maps.Equal(others, options) {
		options = nil
	}
	t.ofGroup[m[2]] = options
}

func (t *fioText) open(m []string) {
	if t.job, t.latency, t.closed = nil, nil, false; m == nil {
		return
	}
	job := fioJob{name: m[1], group: int(number(m[2])), copies: number(m[3]), options: t.declared[m[2]+" "+m[1]]}
	if job.copies > 1 {
		job.options = t.ofGroup[m[2]]
	}
	if m[4] != "0" {
		job.failure = m[4]
	}
	// --status-interval prints the same process again.
	key := m[5] + " " + m[1]
	i, again := t.pids[key]
	if !again {
		i = len(t.jobs)
		t.pids[key], t.jobs = i, append(t.jobs, job)
	}
	t.jobs[i] = job
	t.job = &t.jobs[i]
}

func (t *fioText) read(line string) {
	switch {
	case strings.HasPrefix(line, "Run status group"):
		t.job, t.closed = nil, true
	case t.closed && strings.Contains(line, ": ios="):
		if m := fioDevice.FindStringSubmatch(line); m != nil {
			t.deviceReads = new(max(*cmp.Or(t.deviceReads, new(0.0)), number(m[1])+number(m[2])))
		}
	case t.job == nil:
	case strings.Contains(line, ": IOPS="), strings.Contains(line, ": io="):
		t.readRates(line)
	case strings.HasPrefix(line, "fsync/"):
		t.latency = &t.job.sync
	case strings.HasPrefix(line, "issued "):
		t.readIssued(fioIssued.FindStringSubmatch(line))
	case t.latency == nil:
	case strings.Contains(line, " percentiles ("):
		t.rankUnit = fioTimeUnits[capture(fioRanksTitle, line)]
	case line[0] == '|' && t.rankUnit > 0:
		for _, m := range fioRank.FindAllStringSubmatch(line, -1) {
			t.latency.setPercentile(number(m[1]), number(m[2])*t.rankUnit)
		}
	default:
		if m := fioMean.FindStringSubmatch(line); m != nil {
			t.latency.mean = number(m[2]) * fioTimeUnits[m[1]]
		}
	}
}

func (t *fioText) readRates(line string) {
	var io fioIO
	m := fioRates.FindStringSubmatch(line)
	if m != nil {
		bytes := func(f []string) float64 {
			if f[2] == "i" {
				return number(f[0]) * scale(f[1], kibi)
			}
			return number(f[0]) * scale(f[1], 1000)
		}
		io = fioIO{iops: number(m[2]) * scale(m[3], 1000), bandwidth: bytes(m[4:7]), runtime: number(m[10]) * milli}
		// Some versions round 14.97 to 14.0. The figure in the other unit shows it.
		if other := bytes(m[7:10]); strings.HasSuffix(m[4], ".0") && other > io.bandwidth*(1+0.5/number(m[4])) {
			io.bandwidth = other
		}
	} else if m = fioOldRates.FindStringSubmatch(line); m != nil {
		io = fioIO{iops: number(m[4]), bandwidth: number(m[2]) * scale(m[3], kibi)}
	} else {
		t.latency = nil
		return
	}
	slot := &t.job.io[slices.Index(fioDirections[:], m[1])]
	*slot, t.latency = io, &slot.fioLatency
}

// readIssued also mends IOPS that lost a carry, such as 14.0k for 14.97k.
func (t *fioText) readIssued(m []string) {
	if m == nil {
		return
	}
	for d := range fioMixed {
		io := &t.job.io[d]
		io.ios = number(m[1+d])
		if exact := io.ios / io.runtime; math.Mod(io.iops, 1000) == 0 && io.iops < 100_000 && math.Abs(exact-io.iops-1000) < 100 {
			io.iops = exact
		}
	}
}

func (t *fioText) report() fioReport {
	if !t.closed {
		t.failure = cmp.Or(t.failure, fmt.Errorf("%w: there is no \"Run status\" summary", errUnfinished))
	}
	for i := range t.jobs {
		t.jobs[i].bypassed = t.deviceReads != nil && *t.deviceReads > 0 && *t.deviceReads < t.jobs[i].io[0].ios/10
	}
	return t.fioReport
}
