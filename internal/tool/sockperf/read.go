package sockperf

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
)

// Format reads a client's report of ping-pong, under-load or throughput.
var Format = output.Format{
	Name:      "sockperf",
	Recognise: output.Mentions("sockperf:"),
	Read:      read,
	Program:   &output.Program{Names: []string{"sockperf"}, Describe: describeCommand},
}

var (
	longOptions  = map[string]string{"msg-size": "m", "burst": "b", "ip": "i"}
	loadSettings = []output.Setting{
		{Option: "m", Trait: "size", Default: "14"}, {Option: "b", Trait: "burst", Default: "1"},
		{Option: "mps", Trait: "offered", Default: "default"},
	}
	clientModes = []string{"ping-pong", "pp", "under-load", "ul", "throughput", "tp"}
)

func describeCommand(args []string) (record.Traits, bool) {
	o, _ := output.ParseOptions(args, "ipfFtmbrn", longOptions)
	return output.TraitsOf(o, loadSettings, []output.Setting{{Option: "i", Trait: output.Target}}),
		len(args) > 0 && slices.Contains(clientModes, args[0])
}

// ReadOutput reads what one run of sockperf printed.
func ReadOutput(printed string) (output.Measurement, error) { return Format.ReadOne(printed) }

var (
	versionPattern       = regexp.MustCompile(`== version #(\S+)`)
	protocolPattern      = regexp.MustCompile(`PORT = +\d+ # (TCP|UDP)`)
	targetPattern        = regexp.MustCompile(`IP = (\S+) +PORT = +(\d+)`)
	sizePattern          = regexp.MustCompile(`--msg-size=(\d+)`)
	validDurationPattern = regexp.MustCompile(`\[Valid Duration\] RunTime=([\d.]+) sec; SentMessages=(\d+); ` +
		`ReceivedMessages=(\d+)`)
	meanPattern       = regexp.MustCompile(`====> avg-(rtt|lat|latency)= *([\d.]+)[ (]`)
	percentilePattern = regexp.MustCompile(`percentile +([\d.]+) = +(\d+\.\d{3})`)
	droppedPattern    = regexp.MustCompile(`# dropped messages = (\d+)`)
	ratePattern       = regexp.MustCompile(`Message Rate is (\d+) `)
	bandwidthPattern  = regexp.MustCompile(`BandWidth is [\d.]+ MBps \(([\d.]+) Mbps\)`)
	failurePattern    = regexp.MustCompile(`sockperf: (?:ERROR: *(.*)|` +
		`(No (?:messages were received|valid observations).*))`)
)

// isFromClient is false for a server's log, and for another tool's text.
var isFromClient = output.Mentions(
	"sockperf[CLIENT]", "sockperf: ERROR", "sockperf: [", "sockperf: Summary", "====> avg-")

func read(text string, out *output.Results) {
	var run strings.Builder
	var totalled bool
	finish := func() {
		if report := run.String(); isFromClient(report) {
			out.AddOrRefuse(measurement(report))
		}
		run.Reset()
		totalled = false
	}
	for line := range output.Lines(text) {
		total := strings.Contains(line, "[Total Run]")
		if strings.Contains(line, "== version #") || total && totalled {
			finish()
		}
		totalled = totalled || total
		if output.Mentions("sockperf", "PORT =", "--msg-size=")(line) {
			run.WriteString(line + "\n")
		}
	}
	finish()
}

func measurement(report string) (output.Measurement, error) {
	m := output.NewMeasurement("sockperf", "")
	m.Version = output.Capture(versionPattern, report)
	if protocol := output.Capture(protocolPattern, report); protocol != "" {
		m.Kind = strings.ToLower(protocol) + "-"
	}
	if target := targetPattern.FindStringSubmatch(report); target != nil {
		m.SetSetup(output.Target, output.Endpoint(target[1], target[2]))
	}
	means := meanPattern.FindAllStringSubmatch(report, 2)
	switch failure := failurePattern.FindStringSubmatch(report); {
	case failure != nil:
		return m, output.Failure(strings.ReplaceAll(cmp.Or(failure[1], failure[2]), "Can`t", "cannot"))
	case len(means) > 1:
		return m, errors.New("one run has the statistics of several servers; measure one at a time")
	case len(means) == 1:
		m.Kind += "rr"
		setLatency(&m, report, means[0])
	case bandwidthPattern.MatchString(report):
		m.Kind += "stream"
		setThroughput(&m, report)
	default:
		return m, fmt.Errorf("%w: there is no summary", output.ErrUnfinished)
	}
	// Every run ends with "interrupted by timer", and some add a signal of their own.
	if strings.Contains(report, "interrupted by") && !strings.Contains(report, "interrupted by timer") {
		m.AddDoubt("interrupted", "sockperf was stopped before its time was up; run it to its end")
	}
	return m, nil
}

func setLatency(m *output.Measurement, report string, mean []string) {
	roundTrip := 2 * output.Micro // it prints half of one, unless given --full-rtt
	if mean[1] == "rtt" {
		roundTrip = output.Micro
	}
	m.Set(record.LatencyMean, output.Number(mean[2])*roundTrip)
	percentiles := map[float64]float64{}
	for _, match := range percentilePattern.FindAllStringSubmatch(report, -1) {
		percentiles[output.Number(match[1])] = output.Number(match[2]) * roundTrip
	}
	m.SetKnown(record.LatencyP50, percentiles[50])
	m.SetKnown(record.LatencyP99, percentiles[99])
	m.SetKnown(record.LatencyP999, percentiles[99.9])
	m.SetSizeParam("size", output.Number(output.Capture(sizePattern, report)))
	if dropped := output.Number(output.Capture(droppedPattern, report)); dropped > 0 {
		m.SetCount("lost", dropped)
		m.AddDoubt("lost-requests", "sockperf lost messages, which its latencies leave out; look for drops on the path")
	}
	valid := validDurationPattern.FindStringSubmatch(report)
	if valid == nil {
		return
	}
	sent, answered := output.Number(valid[2]), output.Number(valid[3])
	m.SetCount("requests", answered)
	// The output does not name its mode, but a ping-pong at full speed has
	// every message answered, and one in flight nearly all the time.
	switch rate := answered / output.Number(valid[1]); {
	case answered <= sent/2:
		m.Paced = true
		m.SetTextParam("mode", "under-load")
	case rate*m.Values[0].Number < 0.25:
		m.Paced = true
		m.SetTextParam("mode", "paced")
	default:
		m.Concurrency = 1
		m.SetKnown(record.Rate, rate)
	}
}

func setThroughput(m *output.Measurement, report string) {
	bits := output.Number(output.Capture(bandwidthPattern, report)) * output.Mebi // its Mbps are 2^20 bits
	rate := output.Number(output.Capture(ratePattern, report))
	m.Set(output.SentThroughput, bits)
	m.SetKnown("sent-"+record.Rate, rate)
	m.SetSizeParam("size", math.Round(bits/8/rate))
	m.SetTextParam("direction", output.Forward)
	m.AddDoubt("sender-only", "sockperf's throughput test reports what was sent, not what arrived; "+
		"use iperf3 or tare's own probe")
}
