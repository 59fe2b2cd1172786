package output

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/record"
	"tare/internal/unit"
)

// This file makes one sample of processes that ran at once.

// joinConcurrent goes over the results from the given ones on. atOnce counts the
// processes in each group that was started together, and a reader may have marked others.
func (r *Results) joinConcurrent(measurements, refusals int, atOnce []int) {
	found := slices.Clone(r.Measurements[measurements:])
	r.Measurements = r.Measurements[:measurements]
	started := 0
	for _, n := range atOnce {
		started += n
	}
	if started > len(found) {
		if len(r.Refusals) == refusals || len(found) > 0 {
			r.Refuse(fmt.Errorf("%d processes were started, some at once, but only %d reported", started, len(found)))
		}
		return
	}
	for len(found) > 0 {
		n := 1
		if len(atOnce) > 0 {
			n, atOnce = min(atOnce[0], len(found)), atOnce[1:]
		}
		for n < len(found) && found[n].Beside {
			n++
		}
		r.Measurements, found = append(r.Measurements, together(found[:n])...), found[n:]
	}
}

const sharedMessage = "several processes ran at once, and their results cannot be added, " +
	"so each shows only a part of what the machines did; run them one after another"

// together adds up the processes that had the same load.
func together(processes []Measurement) []Measurement {
	if len(processes) == 1 {
		return processes
	}
	loads := lists.GroupBy(processes, func(m Measurement) string { return fmt.Sprint(m.WorkloadID(), m.Load) })
	var sums []Measurement
	for _, joined := range loads {
		apart := len(loads) > 1
		if sum := sumOf(joined); len(sum.Values) > 0 {
			joined = []Measurement{sum}
		} else {
			apart = true
		}
		for _, m := range joined {
			if apart {
				m.AddDoubt("concurrent-jobs", sharedMessage)
			}
			sums = append(sums, m)
		}
	}
	return sums
}

// sumOf adds the rates that every process has. Latencies do not add up and are left out.
func sumOf(processes []Measurement) Measurement {
	total := processes[0]
	if len(processes) == 1 {
		return total
	}
	total.Params, total.Setup = maps.Clone(total.Params), maps.Clone(total.Setup)
	total.Values, total.Counts, total.Origin = nil, nil, ""
	sums, seen := map[record.MetricName]float64{}, map[record.MetricName]int{}
	counts, targets, weights := map[record.Counter]float64{}, []string{}, 0.0
	for _, m := range processes {
		sent, _ := m.Value(SentThroughput)
		weight := cmp.Or(float64(m.Counts["sent-packets"]), sent)
		weights, targets = weights+weight, append(targets, m.Setup[Target])
		for _, v := range m.Values {
			if v.Name == record.Loss {
				v.Number *= weight
			}
			sums[v.Name], seen[v.Name] = sums[v.Name]+v.Number, seen[v.Name]+1
		}
		for name, n := range m.Counts {
			counts[name] += float64(n)
		}
		for _, doubt := range m.Doubts {
			total.AddDoubt(doubt.Code, "%s", doubt.Message)
		}
	}
	for _, name := range []record.MetricName{record.Throughput, SentThroughput, record.Rate} {
		if seen[name] == len(processes) {
			total.Set(name, sums[name])
		}
	}
	if len(total.Values) == 0 {
		return total
	}
	if seen[record.Loss] == len(processes) && weights > 0 {
		total.Set(record.Loss, sums[record.Loss]/weights)
	}
	for name, n := range counts {
		total.SetCount(name, n)
	}
	slices.Sort(targets)
	total.SetSetup(Target, strings.Trim(strings.Join(slices.Compact(targets), "+"), "+"))
	total.multiplyLoad(len(processes))
	total.ChoosePrimary()
	return total
}

func (m *Measurement) multiplyLoad(processes int) {
	n := float64(processes)
	if m.Concurrency *= processes; m.Concurrency > 0 {
		m.SetCountParam("connections", n)
	} else {
		m.SetCountParam("streams", n*Number(cmp.Or(m.Params["streams"].String(), "1")))
	}
	if offered, err := unit.ParseBitRate(m.Params["offered"].String()); err == nil {
		m.SetTextParam("offered", (offered * unit.BitRate(n)).String())
	}
}
