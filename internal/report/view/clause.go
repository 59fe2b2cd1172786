package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tare/internal/summary"
	"tare/internal/unit"
)

// clause spells out one change: "31% less TCP throughput (28 to 34%)".
func (v *View) clause(r summary.Result) string {
	c := r.Comparison()
	if r.Change == nil {
		value, interval := Change(r, unit.ScaleFor(r.Unit, c.Value))
		return fmt.Sprintf("%s %s (%s, %s)", direction(r, c.Value), v.noun(r), value, interval)
	}
	return join(" ", percent(c.Value)+"%", direction(r, c.Value), v.noun(r), magnitudes(*c))
}

// magnitudes prints an interval without signs, where both ends have the same.
func magnitudes(c summary.Change) string {
	low, high, ok := c.Bounds()
	switch {
	case !ok:
		return ""
	case low < 0 && high > 0:
		return "(" + Signed(low) + " to " + Signed(high) + ")"
	case high <= 0:
		low, high = high, low
	}
	return "(" + percent(low) + " to " + percent(high) + "%)"
}

func direction(r summary.Result, change float64) string {
	down, up := "lower", "higher"
	if slices.Contains([]string{"throughput", "bandwidth", "loss"}, r.Metric) {
		down, up = "less", "more"
	}
	if change < 0 {
		return down
	}
	return up
}

var (
	workloadWords = map[string]string{
		"tcp-stream": "TCP", "udp-stream": "UDP", "tcp-rr": "TCP request", "udp-rr": "UDP request",
		"tcp-crr": "TCP connection", "http": "HTTP", "dns": "DNS", "ftp": "FTP", "scp": "SCP", "api": "API", "cpu": "CPU",
	}
	// In a metric's words, * stands for the workload's.
	metricWords = map[string]string{
		"iops": "* IOPS", "packet-rate": "* packet rate", "latency-mean": "mean * latency",
		"latency-p50": "median * latency", "latency-p99": "p99 * latency", "latency-p99.9": "p99.9 * latency",
	}
)

// noun says what a result measures: "TCP throughput with streams=4".
func (v *View) noun(r summary.Result) string {
	before, after, _ := strings.Cut(cmp.Or(metricWords[r.Metric], "* "+r.Metric), "*")
	noun := before + cmp.Or(workloadWords[r.Workload], r.Workload) + after
	if params, ok := strings.CutPrefix(v.briefLabel(r), r.Workload+","); ok {
		noun += " with " + params
	}
	return noun + v.onPath(r)
}

// briefLabel leaves out a slice's length, unless that tells workloads apart.
func (v *View) briefLabel(r summary.Result) string {
	label := r.Label + ","
	for _, name := range []string{"duration", "warmup"} {
		if !slices.ContainsFunc(v.Workloads, func(w Workload) bool { return w.kind() == r.Workload && w.params()[name] != r.Params[name] }) {
			label = strings.Replace(label, ","+name+"="+r.Params[name].String()+",", ",", 1)
		}
	}
	return strings.TrimSuffix(label, ",")
}

func (v *View) onPath(r summary.Result) string {
	if !v.showPaths || r.Path == "" {
		return ""
	}
	return " on the " + r.Path + " path"
}
