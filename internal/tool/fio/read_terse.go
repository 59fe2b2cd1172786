package fio

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tare/internal/tool/output"
)

// The fields of a terse line, counted from 0, and of each direction within it.
const (
	terseName, terseGroup, terseError, terseFirst = 2, 3, 4, 5

	terseKiB, terseKiBRate, terseIOPS, terseRuntime   = 0, 1, 2, 3
	tersePercentiles, tersePercentileCount, terseMean = 12, 20, 34

	// terseTail counts the fields on CPU, depths and latency buckets, which
	// come between the directions and the disks.
	terseTail = 34
)

// terseLayouts gives the directions and the fields in each, by terse version.
var terseLayouts = map[string]struct{ directions, width int }{"3": {2, 41}, "4": {3, 41}, "5": {3, 47}}

// readTerse has to find where one report ends, as nothing marks it. The
// lines of one report share the statistics of their disks.
func readTerse(text string, _ *output.Results) []Report {
	var reports []Report
	var disks string
	var failure error
	names := map[string]bool{}
	for line := range output.Lines(text) {
		failure = cmp.Or(failure, failureIn(line))
		if len(line) < 6 || line[1:6] != ";fio-" || len(reports) > output.MaxResults {
			continue
		}
		fields := strings.Split(line, ";")
		job, jobDisks, err := terseJob(fields)
		if len(reports) == 0 || jobDisks != disks || err != nil {
			reports = append(reports, Report{Engine: "fio", Version: fields[1]})
			clear(names)
		}
		report := &reports[len(reports)-1]
		if names[job.Name] && jobDisks == "" {
			err = errors.New("a job's name recurs, and terse output does not show whether the jobs ran at once; " +
				"use group_reporting, or JSON")
		}
		report.Jobs, report.Failure = append(report.Jobs, job), cmp.Or(report.Failure, failure, err)
		names[job.Name], disks, failure = true, jobDisks, nil
	}
	return dropStatusReports(reports)
}

func terseJob(fields []string) (job JobResult, disks string, err error) {
	layout, known := terseLayouts[fields[0]]
	end := terseFirst + layout.directions*layout.width + terseTail
	switch {
	case !known:
		return job, "", fmt.Errorf("terse version %s: only 3, 4 and 5 are read", output.Excerpt(fields[0]))
	case len(fields) < end:
		return job, "", fmt.Errorf("a terse line has %d of its %d fields: it was cut off, "+
			"or printed with unified_rw_reporting, which needs JSON", len(fields), end)
	}
	job = JobResult{Name: fields[terseName], group: int(output.Number(fields[terseGroup]))}
	if fields[terseError] != "0" {
		job.failure = fields[terseError]
	}
	for d, f := range slices.Collect(slices.Chunk(fields[terseFirst:end-terseTail], layout.width)) {
		job.IO[d] = IOStats{
			IOPS: output.Number(f[terseIOPS]), Bandwidth: output.Number(f[terseKiBRate]) * output.Kibi,
			bytes: output.Number(f[terseKiB]) * output.Kibi, runtime: output.Number(f[terseRuntime]) * output.Milli,
		}
		job.IO[d].mean = output.Number(f[terseMean]) * output.Micro
		for _, field := range f[tersePercentiles : tersePercentiles+tersePercentileCount] {
			rank, value, ok := strings.Cut(field, "%=")
			if !ok {
				return job, "", errors.New("damaged terse line: its fields are out of place")
			}
			job.IO[d].setPercentile(output.Number(rank), output.Number(value)*output.Micro)
		}
	}
	return job, strings.Join(fields[end:], ";"), nil
}
