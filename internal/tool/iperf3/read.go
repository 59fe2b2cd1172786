package iperf3

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/unit"
)

// Format reads the text, -J and --json-stream reports of a client or a server.
var Format = output.Format{
	Name: "iperf3",
	Recognise: output.Mentions("iperf", "[ ID]", "bits/sec ", "Connecting to host ",
		`"sum_sent"`, `"test_start"`, `"event"`),
	Read:    read,
	Program: &program,
}

// ReadOutput reads what one run of iperf3 printed.
func ReadOutput(printed string) (output.Measurement, error) { return Format.ReadOne(printed) }

const (
	// defaultWriteSize is left out of the parameters: the text report does
	// not show it, and must match the JSON of the same command.
	defaultWriteSize = 128 * output.Kibi
	// defaultUDPRate is what each UDP stream is offered without -b.
	defaultUDPRate = output.Mebi
)

// A testResult is one test, whichever form it was printed in. Zero is unknown.
type testResult struct {
	version   string
	udp       bool
	server    bool // the report is the server's
	direction string
	streams   float64 // in each direction
	size      float64
	offered   *float64 // to each stream; 0 is unthrottled
	omits     bool     // it ran with -O
	cpu       float64  // of the busier end, in percent of one core
	ports     []int    // of the first stream's two ends
	flows     []flow
	// target is the server as the client named it. local and remote are the first stream's addresses.
	target, local, remote string
}

// A flow is the sum of the streams in one direction.
type flow struct {
	sent, received           float64 // bit/s
	sentBytes, receivedBytes float64
	retransmits, jitter      *float64
	lost, packets            float64
	// sentPackets is the sender's count of datagrams, and seen the number of the last that arrived.
	sentPackets, seen float64
	estimated         bool // received follows from sent and the loss
	senderOnly        bool // the report has no word of the receiver
}

func read(text string, out *output.Results) {
	readJSON(text, out)
	readText(text, out)
}

func (r *testResult) measurement() (output.Measurement, error) {
	m := output.NewMeasurement("iperf3", output.TCPStream)
	if r.udp {
		m.Kind = output.UDPStream
	}
	m.Version, m.Form = r.version, "client"
	if r.server {
		m.Form = "server"
	}
	if len(r.ports) == 2 {
		m.Origin = fmt.Sprint(m.Kind, slices.Min(r.ports), slices.Max(r.ports))
	}
	for i := range r.flows {
		if err := r.check(&r.flows[i], &m); err != nil {
			return m, err
		}
	}
	total := r.flows[0]
	if r.direction == output.Both {
		total = total.plus(r.flows[1])
	}
	total.report(&m, "")
	if r.direction == output.Both {
		r.flows[0].report(&m, "-"+output.Forward)
		r.flows[1].report(&m, "-"+output.Reverse)
	}
	m.SetCount("bytes", total.receivedBytes)
	m.SetCount("sent-bytes", total.sentBytes)
	m.SetCount("sent-packets", total.packets)
	m.SetCount("lost-packets", total.lost)
	r.describeLoad(&m)
	r.describeEnds(&m)
	if total.received == 0 && r.server {
		m.AddDoubt("sender-only", "this is the server's report, which does not say what the client received; "+
			"import the client's")
	} else if total.received == 0 {
		m.AddDoubt("sender-only", "iperf3's receiver line is missing, so this is what was sent and not what "+
			"arrived; paste both lines of the summary")
	}
	if r.cpu >= 95 && (r.streams == 1 || olderThan(r.version, 3, 16)) {
		m.AddDoubt("generator-bound", "one end of iperf3 kept its one thread busy, "+
			"so this may measure iperf3 and not the network; use several streams, with iperf3 3.16 or later")
	}
	return m, nil
}

// check refuses a flow with no result, and corrects a loss that cannot be true.
func (r *testResult) check(f *flow, m *output.Measurement) error {
	if r.countTail(f) {
		m.DoubtLostTail()
	} else if r.omits && f.packets > 0 && (r.version == "" || olderThan(r.version, 3, 14)) || f.lost > f.packets {
		r.correctLoss(f, m)
	}
	if f.estimated && f.packets > 0 {
		f.received = f.sent * (1 - f.lost/f.packets)
		m.AddDoubt("estimated", "this iperf3 does not print the rate at which UDP was received, "+
			"so throughput is the sent rate less the loss; use iperf3 3.11 or later")
	}
	switch {
	case f.received > 0, (r.server || f.senderOnly) && f.sent > 0 && !f.estimated:
		return nil
	case f.estimated && f.packets == 0:
		return errors.New("it prints no rate at the receiver, and no loss that can be trusted; " +
			"use iperf3 3.14 or later")
	}
	return output.Failure("the receiver reported no data: the run was cut short, or nothing arrived")
}

// countTail adds to the loss the datagrams after the last that arrived. The bytes must bear that
// out, since with -O the two ends may count from different moments.
func (r *testResult) countTail(f *flow) bool {
	const rounding = 0.02
	tail := output.LostTail(f.sentPackets, f.seen)
	if tail == 0 || f.lost > f.seen {
		return false
	}
	lost := max(0, f.lost) + tail
	if f.estimated && r.omits || !f.estimated && !(lost/f.sentPackets <= 1-f.receivedBytes/f.sentBytes+rounding) {
		return false
	}
	f.lost, f.packets = lost, f.sentPackets
	return true
}

// correctLoss deals with iperf3 before 3.14, which counts the datagrams lost in
// the omitted seconds against those sent after them.
func (r *testResult) correctLoss(f *flow, m *output.Measurement) {
	const rounding = 0.01 // of the text report's three digits
	exact := r.size > 0 && f.receivedBytes > 0 && f.sentBytes > 0
	implied := max(0, 1-f.receivedBytes/f.sentBytes)
	switch {
	case exact:
		f.lost = f.packets * implied
		return
	case f.lost <= f.packets &&
		(f.lost == 0 || !f.estimated && (f.sentBytes == 0 || f.lost/f.packets <= implied+rounding)):
		return
	}
	f.lost, f.packets = 0, 0
	m.AddDoubt("loss-withheld", "iperf3's count of lost datagrams disagrees with what arrived, "+
		"as happens with -O before 3.14, so loss is left out; use a later iperf3")
}

func (r *testResult) describeLoad(m *output.Measurement) {
	m.SetTextParam("direction", r.direction)
	if !r.udp || r.streams > 1 {
		m.SetCountParam("streams", r.streams)
	}
	if r.udp || r.size != defaultWriteSize {
		m.SetSizeParam("size", r.size)
	}
	m.SizeFollowsMTU = r.udp && fillsPacket(r.size)
	var offered float64
	if r.offered != nil {
		offered = *r.offered
	} else if r.udp {
		offered = pacedRate(r.flows[0].sent / r.streams)
	}
	if total := offered * r.streams; total > 0 && total < 1e15 {
		m.Paced = true
		m.SetTextParam("offered", unit.BitRate(total).String())
	}
	if r.udp && offered == defaultUDPRate {
		m.AddDoubt("rate-capped", "1.05 Mbit/s is what iperf3 offers to UDP by default, "+
			"not what the path can carry; set -b")
	}
}

// fillsPacket recognises the default size of a datagram, which is TCP's segment: the MTU less 52 bytes, or 72
// with IPv6. MTUs are multiples of ten, or one more. A size that someone chose is rounder, or a power of two.
func fillsPacket(size float64) bool {
	const leastMTU, mostMTU, headers = 1200, 9300, 52
	mtu := size + headers
	return mtu >= leastMTU && mtu <= mostMTU && math.Mod(mtu, 10) <= 1 && size != 2*output.Kibi
}

func (r *testResult) describeEnds(m *output.Measurement) {
	if r.server {
		m.SetSetup(output.Client, r.remote)
		return
	}
	m.SetSetup(output.Client, r.local)
	m.SetSetup(output.Target, r.target)
}

// pacedRate recognises the -b of a report that does not state it: a sender
// that kept to a round rate, such as 300 or 250 Mbit/s. Otherwise it gives 0.
func pacedRate(sent float64) float64 {
	const tolerance = 0.002
	if math.Abs(sent/defaultUDPRate-1) < 3*tolerance {
		return defaultUDPRate
	}
	step := math.Pow(10, math.Floor(math.Log10(sent))) / 2
	if round := math.Round(sent/step) * step; math.Abs(sent/round-1) < tolerance {
		return round
	}
	return 0
}

// plus sums two directions. What either does not know, the sum does not.
func (f flow) plus(g flow) flow {
	sum := func(a, b float64) float64 {
		if a == 0 || b == 0 {
			return 0
		}
		return a + b
	}
	total := flow{
		sent: sum(f.sent, g.sent), received: sum(f.received, g.received), packets: sum(f.packets, g.packets),
		sentBytes: sum(f.sentBytes, g.sentBytes), receivedBytes: sum(f.receivedBytes, g.receivedBytes),
		lost: f.lost + g.lost,
	}
	if f.retransmits != nil && g.retransmits != nil {
		total.retransmits = new(*f.retransmits + *g.retransmits)
	}
	if f.jitter != nil && g.jitter != nil {
		total.jitter = new((*f.jitter + *g.jitter) / 2)
	}
	return total
}

func (f flow) report(m *output.Measurement, suffix record.MetricName) {
	m.SetKnown(record.Throughput+suffix, f.received)
	m.SetKnown(output.SentThroughput+suffix, f.sent)
	if f.retransmits != nil && f.sent > 0 && *f.retransmits >= 0 && *f.retransmits < 1<<53 {
		m.Set(record.Retransmits+suffix, *f.retransmits)
	}
	if f.received > 0 && f.packets > 0 {
		m.Set(record.Loss+suffix, max(0, f.lost)/f.packets)
	}
	if f.received > 0 && f.jitter != nil {
		m.Set(record.Jitter+suffix, *f.jitter)
	}
}

// olderThan reports whether a version such as 3.12+ is known to precede major.minor.
func olderThan(version string, major, minor float64) bool {
	parts := strings.FieldsFunc(version, func(r rune) bool { return r < '0' || r > '9' })
	if len(parts) < 2 {
		return false
	}
	gotMajor, gotMinor := output.Number(parts[0]), output.Number(parts[1])
	return gotMajor < major || gotMajor == major && gotMinor < minor
}
