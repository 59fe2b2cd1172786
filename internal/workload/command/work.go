package command

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/workload"
)

// A workCount says how much one run of a command does, by which its CPU time is divided.
type workCount struct {
	// metric holds the count, unless that is fixed. With neither, the run itself is the unit of work.
	metric record.MetricName
	fixed  float64
	per    unit.Unit
}

// readWork takes the name of a metric, a number of operations or a size. text is empty where none was given.
func readWork(text string, readers []metricReader) (workCount, error) {
	i := slices.IndexFunc(readers, func(r metricReader) bool { return string(r.Name) == text })
	operations, notOperations := strconv.ParseUint(text, 10, 63)
	size, notSize := unit.ParseSize(text)
	switch {
	case text == "":
		return workCount{per: unit.SecondsPerOp}, nil
	case i >= 0 && readers[i].Unit == unit.Count:
		return workCount{metric: readers[i].Name, per: unit.SecondsPerOp}, nil
	case i >= 0 && readers[i].Unit == unit.Byte:
		return workCount{metric: readers[i].Name, per: unit.SecondsPerByte}, nil
	case i >= 0:
		return workCount{}, fmt.Errorf("work: the metric %s is in %s, and must be a count or a size",
			text, readers[i].Unit)
	case notOperations == nil && operations > 0:
		return workCount{fixed: float64(operations), per: unit.SecondsPerOp}, nil
	case notOperations != nil && notSize == nil && size > 0 && text[len(text)-1] > '9':
		return workCount{fixed: float64(size), per: unit.SecondsPerByte}, nil
	}
	return workCount{}, errors.New(
		"work: want the name of one of the metrics, a count such as 20000, or a size such as 1GiB")
}

func (w workCount) isWholeRun() bool { return w.metric == "" && w.fixed == 0 }

// in returns the work of a run that gave these values.
func (w workCount) in(values map[record.MetricName]float64) float64 {
	if w.metric != "" {
		return values[w.metric]
	}
	return max(w.fixed, 1)
}

func (w workCount) cpuMetrics() []record.Metric {
	metrics := workload.CPUMetrics(w.per)
	for i := range metrics {
		metrics[i].PerRun = w.isWholeRun()
	}
	return metrics
}
