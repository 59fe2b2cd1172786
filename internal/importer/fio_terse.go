package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The fields of a terse line, counted from 0, and of each direction within it.
const (
	terseName, terseGroup, terseError, terseFirst = 2, 3, 4, 5

	terseKiB, terseKiBRate, terseIOPS, terseRuntime = 0, 1, 2, 3
	tersePercentiles, terseRanks, terseMean         = 12, 20, 34

	// terseTail counts the fields on CPU, depths and latency buckets, which
	// come between the directions and the disks.
	terseTail = 34
)

// terseLayouts gives the directions and the fields in each, by terse version.
var terseLayouts = map[string]struct{ directions, width int }{"3": {2, 41}, "4": {3, 41}, "5": {3, 47}}

// readFioTerse has to find where one report ends, as nothing marks it. The
// lines of one report share the statistics of their disks.
func readFioTerse(text string, _ *findings) []fioReport {
	var reports []fioReport
	var disks string
	var complaint error
	names := map[string]bool{}
	for line := range lines(text) {
		complaint = cmp.Or(complaint, fioComplaint(line))
		if len(line) < 6 || line[1:6] != ";fio-" || len(reports) > maxResults {
			continue
		}
		fields := strings.Split(line, ";")
		job, itsDisks, err := terseJob(fields)
		if len(reports) == 0 || itsDisks != disks || err != nil {
			reports = append(reports, fioReport{engine: "fio", version: fields[1]})
			clear(names)
		}
		report := &reports[len(reports)-1]
		if names[job.name] && itsDisks == "" {
			err = errors.New("a job's name recurs, and terse output does not show whether the jobs ran at once; use group_reporting, or JSON")
		}
		report.jobs, report.failure = append(report.jobs, job), cmp.Or(report.failure, complaint, err)
		names[job.name], disks, complaint = true, itsDisks, nil
	}
	return lastOfEach(reports)
}

func terseJob(fields []string) (job fioJob, disks string, err error) {
	layout, known := terseLayouts[fields[0]]
	end := terseFirst + layout.directions*layout.width + terseTail
	switch {
	case !known:
		return job, "", fmt.Errorf("terse version %s: only 3, 4 and 5 are read", excerpt(fields[0]))
	case len(fields) < end:
		return job, "", fmt.Errorf("a terse line has %d of its %d fields: it was cut off, or printed with unified_rw_reporting, which needs JSON", len(fields), end)
	}
	job = fioJob{name: fields[terseName], group: int(number(fields[terseGroup]))}
	if fields[terseError] != "0" {
		job.failure = fields[terseError]
	}
	for d, f := range slices.Collect(slices.Chunk(fields[terseFirst:end-terseTail], layout.width)) {
		job.io[d] = fioIO{
			iops: number(f[terseIOPS]), bandwidth: number(f[terseKiBRate]) * kibi,
			bytes: number(f[terseKiB]) * kibi, runtime: number(f[terseRuntime]) * milli,
		}
		job.io[d].mean = number(f[terseMean]) * micro
		for _, field := range f[tersePercentiles : tersePercentiles+terseRanks] {
			rank, value, ok := strings.Cut(field, "%=")
			if !ok {
				return job, "", errors.New("damaged terse line: its fields are out of place")
			}
			job.io[d].setPercentile(number(rank), number(value)*micro)
		}
	}
	return job, strings.Join(fields[end:], ";"), nil
}
