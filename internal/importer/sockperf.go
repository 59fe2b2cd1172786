package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"

	"tare/internal/record"
)

var (
	sockperfVersion   = regexp.MustCompile(`== version #(\S+)`)
	sockperfProtocol  = regexp.MustCompile(`PORT = +\d+ # (TCP|UDP)`)
	sockperfSize      = regexp.MustCompile(`--msg-size=(\d+)`)
	sockperfValid     = regexp.MustCompile(`\[Valid Duration\] RunTime=([\d.]+) sec; SentMessages=(\d+); ReceivedMessages=(\d+)`)
	sockperfMean      = regexp.MustCompile(`====> avg-(rtt|lat|latency)= *([\d.]+)[ (]`)
	sockperfRank      = regexp.MustCompile(`percentile +([\d.]+) = +(\d+\.\d{3})`)
	sockperfDropped   = regexp.MustCompile(`# dropped messages = (\d+)`)
	sockperfRate      = regexp.MustCompile(`Message Rate is (\d+) `)
	sockperfBandwidth = regexp.MustCompile(`BandWidth is [\d.]+ MBps \(([\d.]+) Mbps\)`)
	sockperfFailure   = regexp.MustCompile(`sockperf: (?:ERROR: *(.*)|(No (?:messages were received|valid observations).*))`)
)

func readSockperf(text string, out *findings) {
	var run strings.Builder
	var totalled bool
	finish := func() {
		// A server's log, or another tool's text, has none of these.
		if report := run.String(); mentions("sockperf[CLIENT]", "sockperf: ERROR", "sockperf: [", "sockperf: Summary", "====> avg-")(report) {
			out.take(sockperfMeasurement(report))
		}
		run.Reset()
		totalled = false
	}
	for line := range lines(text) {
		total := strings.Contains(line, "[Total Run]")
		if strings.Contains(line, "== version #") || total && totalled {
			finish()
		}
		if totalled = totalled || total; mentions("sockperf", "PORT =", "--msg-size=")(line) {
			run.WriteString(line + "\n")
		}
	}
	finish()
}

func sockperfMeasurement(report string) (Measurement, error) {
	m := newMeasurement("sockperf", "")
	m.Version = capture(sockperfVersion, report)
	if protocol := capture(sockperfProtocol, report); protocol != "" {
		m.Kind = strings.ToLower(protocol) + "-"
	}
	means := sockperfMean.FindAllStringSubmatch(report, 2)
	switch failure := sockperfFailure.FindStringSubmatch(report); {
	case failure != nil:
		return m, errors.New(excerpt(strings.ReplaceAll(cmp.Or(failure[1], failure[2]), "Can`t", "cannot")))
	case len(means) > 1:
		return m, errors.New("one run has the statistics of several servers; measure one at a time")
	case len(means) == 1:
		m.Kind += "rr"
		sockperfLatency(&m, report, means[0])
	case sockperfBandwidth.MatchString(report):
		m.Kind += "stream"
		sockperfThroughput(&m, report)
	default:
		return m, fmt.Errorf("%w: there is no summary", errUnfinished)
	}
	// Every run ends with "interrupted by timer", and some add a signal of their own.
	if strings.Contains(report, "interrupted by") && !strings.Contains(report, "interrupted by timer") {
		m.doubt("interrupted", "sockperf was stopped before its time was up; run it to its end")
	}
	return m, nil
}

func sockperfLatency(m *Measurement, report string, mean []string) {
	roundTrip := 2 * micro // it prints half of one, unless given --full-rtt
	if mean[1] == "rtt" {
		roundTrip = micro
	}
	m.set(record.LatencyMean, number(mean[2])*roundTrip)
	ranks := map[float64]float64{}
	for _, rank := range sockperfRank.FindAllStringSubmatch(report, -1) {
		ranks[number(rank[1])] = number(rank[2]) * roundTrip
	}
	m.setKnown(record.LatencyP50, ranks[50])
	m.setKnown(record.LatencyP99, ranks[99])
	m.setKnown(record.LatencyP999, ranks[99.9])
	m.sizeParam("size", number(capture(sockperfSize, report)))
	if dropped := number(capture(sockperfDropped, report)); dropped > 0 {
		m.count("lost", dropped)
		m.doubt("lost-requests", "sockperf lost messages, which its latencies leave out; look for drops on the path")
	}
	valid := sockperfValid.FindStringSubmatch(report)
	if valid == nil {
		return
	}
	sent, answered := number(valid[2]), number(valid[3])
	m.count("requests", answered)
	// The output does not name its mode, but a ping-pong at full speed has
	// every message answered, and one in flight nearly all the time.
	switch rate := answered / number(valid[1]); {
	case answered <= sent/2:
		m.Paced = true
		m.textParam("mode", "under-load")
	case rate*m.Values[0].Number < 0.25:
		m.Paced = true
		m.textParam("mode", "paced")
	default:
		m.Concurrency = 1
		m.setKnown(record.Rate, rate)
	}
}

func sockperfThroughput(m *Measurement, report string) {
	bits := number(capture(sockperfBandwidth, report)) * mebi // its Mbps are 2^20 bits
	rate := number(capture(sockperfRate, report))
	m.set(SentThroughput, bits)
	m.setKnown("sent-"+record.Rate, rate)
	m.sizeParam("size", math.Round(bits/8/rate))
	m.textParam("direction", forward)
	m.doubt("sender-only", "sockperf's throughput test reports what was sent, not what arrived; use iperf3 or tare's own probe")
}
