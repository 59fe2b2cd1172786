package iperf2

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/unit"
)

// An end says whose report it is.
type end string

const (
	unknownEnd end = "" // The banner was not pasted.
	client     end = "client"
	server     end = "server"
)

// A test gathers the lines of one run.
type test struct {
	end                  end
	udp, reverse, twoWay bool
	target, port         string
	local, remote        string
	ports                []float64
	size, gap            float64 // of the datagrams, in bytes, and between them, in seconds
	failure              string

	streams map[string]*stream
	order   []*stream
	sum     *row    // the last [SUM]
	summed  float64 // the streams in it, with --sum-only
	hasRows bool
	titled  bool
	// reporting is the stream whose next row is the server's report.
	reporting string
}

type stream struct {
	last, report *row
	rows         int
	sent         float64 // datagrams
}

// A row is an interval or a total. Nothing marks a total but that it comes last, and starts at 0.
type row struct {
	from, to, rate float64
	// round is set where it ends as the first interval of -i would.
	round               bool
	jitter, lost, total float64 // NaN unless it is a UDP receiver's
}

func newTest() *test { return &test{streams: map[string]*stream{}} }

func (t *test) stream(id string) *stream {
	if t.streams[id] == nil {
		t.streams[id] = new(stream)
		t.order = append(t.order, t.streams[id])
	}
	return t.streams[id]
}

func (t *test) addRow(m []string) {
	r := &row{
		from: output.Number(m[4]), to: output.Number(m[5]), rate: output.IperfRate(m[6], m[7], m[8]),
		jitter: output.Number(m[9]) * output.Milli, lost: output.Number(m[10]), total: output.Number(m[11]),
	}
	r.round = strings.HasSuffix(m[5], ".0000") || r.to <= 2 && r.to == math.Floor(r.to)
	t.hasRows, t.udp, t.reverse = true, t.udp || m[9] != "", t.reverse || m[1] != ""
	switch {
	case m[2] == "SUM":
		t.sum, t.summed = r, output.Number(cmp.Or(m[3], "0"))
	case m[2] == t.reporting && m[9] != "":
		t.stream(m[2]).report, t.reporting = r, ""
	case len(t.ports) == 0 || t.streams[m[2]] != nil:
		s := t.stream(m[2])
		s.last, s.rows = r, s.rows+1
	}
}

var errTwoWay = errors.New("the test has both directions, as with -d, -r or --full-duplex, or the lines of both " +
	"ends are mixed; run each direction on its own, with -R, and give each end a file")

func (t *test) measurement(command output.Options) (output.Measurement, error) {
	m := output.NewMeasurement("iperf2", output.TCPStream)
	if t.udp = t.udp || t.end == unknownEnd && command.Has("u"); t.udp {
		m.Kind = output.UDPStream
	}
	switch {
	case t.failure != "" && !slices.ContainsFunc(t.order, func(s *stream) bool { return s.report != nil }):
		return m, output.Failure(t.failure)
	case t.twoWay || command.Has("d") || command.Has("r"):
		return m, errTwoWay
	}
	own, err := t.total(&m)
	if err != nil {
		return m, err
	}
	t.reverse = t.reverse || t.end == unknownEnd && command.Has("R")
	if t.end == unknownEnd && command == nil {
		m.AddDoubt("trimmed", "iperf2's banner is missing, so the target is unknown, and a rate of TCP is taken "+
			"to be the client's; paste the banner or the command line too")
	}
	if t.setReceived(&m, own) {
		m.Set(output.SentThroughput, own)
	}
	if _, received := m.Value(record.Throughput); !received {
		m.AddDoubt("sender-only", "this end of iperf2 says what it sent, not what arrived; "+
			"import the other end's report too")
	}
	t.describe(&m)
	return m, nil
}

// total gives the rate of this end's streams.
func (t *test) total(m *output.Measurement) (float64, error) {
	var rate, longest float64
	for _, s := range t.order {
		if s.last == nil || s.last.from != 0 {
			return 0, fmt.Errorf("%w: a stream has no total", output.ErrKilled)
		}
		if s.rows == 1 && s.last.round {
			m.AddDoubt("cut-off", "iperf2's only row may be the first interval of a longer run; "+
				"check that the file is whole")
		}
		rate, longest = rate+s.last.rate, max(longest, s.last.to)
	}
	const sameEnd = 0.9
	switch {
	case t.sum != nil && t.sum.from == 0 && t.sum.to >= sameEnd*longest:
		return t.sum.rate, nil
	case len(t.order) == 0:
		return 0, fmt.Errorf("%w: there is no total", output.ErrKilled)
	case len(t.order) > 1:
		m.AddDoubt("cut-off", "iperf2's last [SUM] row is missing, so its streams were added up; "+
			"check that the file is whole")
	}
	return rate, nil
}

// setReceived sets what is known of the receiver, and reports whether this end was the sender.
func (t *test) setReceived(m *output.Measurement, own float64) (isSender bool) {
	isSender = (t.end == server) == t.reverse
	if t.end == unknownEnd && len(t.order) > 0 && t.order[0].last.total > 0 {
		isSender = false
	}
	var sum row
	var sent, counted float64
	for _, s := range t.order {
		r := s.last
		if isSender {
			r = s.report
		}
		if r != nil && r.total > 0 && r.lost <= r.total {
			sum.rate, sum.jitter, sum.lost = sum.rate+r.rate, sum.jitter+r.jitter, sum.lost+r.lost
			sum.total, sent, counted = sum.total+r.total, sent+s.sent, counted+1
		}
	}
	complete := counted > 0 && int(counted) == len(t.order)
	if !isSender {
		m.Set(record.Throughput, own)
	} else if complete {
		m.Set(record.Throughput, sum.rate)
	}
	if complete {
		tail := output.LostTail(sent, sum.total)
		if tail > 0 {
			m.DoubtLostTail()
		}
		m.Set(record.Loss, (sum.lost+tail)/(sum.total+tail))
		m.Set(record.Jitter, sum.jitter/counted)
	}
	return isSender
}

func (t *test) describe(m *output.Measurement) {
	m.SetTextParam("direction", output.Forward)
	if t.reverse {
		m.SetTextParam("direction", output.Reverse)
	}
	streams := max(float64(len(t.order)), t.summed)
	if !t.udp || streams > 1 {
		m.SetCountParam("streams", streams)
	}
	m.SetSizeParam("size", t.size)
	// The gap is printed to a few digits only, and so gives the rate to three.
	offered := output.Number(strconv.FormatFloat(8*t.size/t.gap, 'g', 3, 64))
	if offered*streams > 0 && offered*streams < 1e15 {
		m.Paced = true
		m.SetTextParam("offered", unit.BitRate(offered*streams).String())
	}
	if offered == 1.05e6 {
		m.AddDoubt("rate-capped", "1.05 Mbit/s is what iperf2 offers to UDP by default, "+
			"not what the path can carry; set -b")
	}
	m.Form = string(t.end)
	if len(t.ports) > 0 {
		m.Origin = fmt.Sprint(m.Kind, slices.Min(t.ports), slices.Max(t.ports))
	}
	m.SetSetup(output.Target, t.target)
	m.SetSetup(output.Client, map[end]string{client: t.local, server: t.remote}[t.end])
}
