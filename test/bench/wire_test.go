package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"tare/internal/record"
	"tare/internal/summary"
)

func valueOf(s summary.Summary, subject, label string, metric record.MetricName) float64 {
	return s.Results[slices.IndexFunc(s.Results, func(r summary.Result) bool {
		return r.Subject == subject && (label == "" || r.Label == label) && r.Metric == string(metric)
	})].Value
}

// BenchmarkWire gives what the lab's wire adds beyond each delay, and what it carries with each link.
func BenchmarkWire(b *testing.B) {
	for _, delay := range []time.Duration{time.Millisecond, 4 * time.Millisecond, 20 * time.Millisecond} {
		b.Run("delay="+delay.String(), func(b *testing.B) {
			done := invoke(b, nil, strings.Fields("run --rounds 8 --workload tcp-rr --subject plain=host,offload=off "+
				"--subject far=host,delay="+delay.String())...)
			added := valueOf(done.Summary, "far", "", record.LatencyP50) -
				valueOf(done.Summary, "plain", "", record.LatencyP50)
			b.ReportMetric(1e6*(added-delay.Seconds()), "excess-µs")
		})
	}
	for _, link := range []string{"link=1Gbit", "link=1.5Gbit", "mtu=1500", "mtu=9000"} {
		b.Run(link, func(b *testing.B) {
			done := invoke(b, nil,
				strings.Fields("run --rounds 8 --workload tcp-stream --subject host,delay=10ms,"+link)...)
			b.ReportMetric(valueOf(done.Summary, "host", "", record.Throughput)/1e9, "Gbit/s")
			for _, w := range done.Warnings {
				fmt.Printf("%s: warning %s\n", link, w.Code)
			}
		})
	}
}

// BenchmarkTwoThreads sets two threads or flows on two cores against one on one, in the same rounds.
func BenchmarkTwoThreads(b *testing.B) {
	for _, load := range []string{
		"http,connections=32,threads", "http,connections=32,server=nginx,threads",
		"dns,offered=max,threads", "tcp-rr,streams", "udp-rr,streams", "tcp-crr,streams", "udp-stream,streams",
	} {
		b.Run(load, func(b *testing.B) {
			done := invoke(b, nil, strings.Fields("run --rounds 8 --subject one=host --subject two=host,cpu=none "+
				"--workload "+load+"=[1,2]")...)
			var primary []summary.Result
			for _, r := range done.Results {
				if r.Primary {
					primary = append(primary, r)
				}
			}
			b.ReportMetric(primary[3].Value/primary[0].Value, "ratio")
		})
	}
}
