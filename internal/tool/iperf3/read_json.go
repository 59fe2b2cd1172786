package iperf3

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"

	"tare/internal/tool/output"
)

// A jsonReport is the document of -J, or one event of --json-stream.
type jsonReport struct {
	Start *jsonStart `json:"start"`
	End   *jsonEnd   `json:"end"`
	Error string     `json:"error"`
	// Intervals are decoded only where the totals are missing.
	Intervals []json.RawMessage `json:"intervals"`

	Event string          `json:"event"`
	Data  json.RawMessage `json:"data"`

	damaged bool // an event of the stream could not be read
}

type jsonStart struct {
	Version   string `json:"version"`
	Connected []struct {
		Local      int    `json:"local_port"`
		Remote     int    `json:"remote_port"`
		LocalHost  string `json:"local_host"`
		RemoteHost string `json:"remote_host"`
	} `json:"connected"`
	Target struct {
		Host string      `json:"host"`
		Port json.Number `json:"port"`
	} `json:"connecting_to"`
	Segment   float64 `json:"tcp_mss_default"`
	Timestamp struct {
		Seconds float64 `json:"timesecs"`
	} `json:"timestamp"`
	Accepted *struct{} `json:"accepted_connection"`
	Offered  *float64  `json:"target_bitrate"`
	Test     struct {
		Protocol string   `json:"protocol"`
		Streams  float64  `json:"num_streams"`
		Size     float64  `json:"blksize"`
		Omit     float64  `json:"omit"`
		Reverse  float64  `json:"reverse"`
		Offered  *float64 `json:"target_bitrate"`
	} `json:"test_start"`
}

// A jsonEnd holds each sum once for each direction.
type jsonEnd struct {
	sum, sent, received []jsonSum
	cpu                 struct {
		Local  float64 `json:"host_total"`
		Remote float64 `json:"remote_total"`
	}
}

type jsonSum struct {
	Bytes       float64  `json:"bytes"`
	Rate        float64  `json:"bits_per_second"`
	Retransmits *float64 `json:"retransmits"`
	Jitter      *float64 `json:"jitter_ms"`
	Lost        float64  `json:"lost_packets"`
	Packets     float64  `json:"packets"`
	Seconds     float64  `json:"seconds"`
	Omitted     bool     `json:"omitted"`
}

// UnmarshalJSON goes key by key, because before 3.11 the second direction of
// --bidir repeats the keys of the first.
func (e *jsonEnd) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return errors.New("end is not an object")
	}
	sums := map[string]*[]jsonSum{"sum": &e.sum, "sum_sent": &e.sent, "sum_received": &e.received}
	labelled := bytes.Contains(data, []byte(`_bidir_reverse"`))
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		key, second := strings.CutSuffix(key, "_bidir_reverse")
		switch list := sums[key]; {
		case list != nil:
			var sum jsonSum
			err = decoder.Decode(&sum)
			if second || len(*list) == 0 || !labelled {
				*list = append(*list, sum)
			} else {
				*list = []jsonSum{sum, (*list)[0]} // a program has reordered the keys
			}
		case key == "cpu_utilization_percent":
			err = decoder.Decode(&e.cpu)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var (
	hasOwnKeys    = output.Mentions(`"iperf `, `"test_start"`, `"sum_sent"`, `"bits_per_second"`)
	hasCommonKeys = output.Mentions(`"intervals"`, `"event"`)
)

// readJSON reads whole reports and streams of events.
func readJSON(text string, out *output.Results) {
	var stream *jsonReport // the events so far
	endStream := func() {
		if stream != nil {
			out.AddOrRefuse(stream.measurement())
		}
		stream = nil
	}
	for _, doc := range out.Documents(text) {
		if !hasOwnKeys(string(doc.JSON)) && !hasCommonKeys(string(doc.JSON)) {
			continue
		}
		report, err := decodeReport(doc)
		switch {
		case err != nil && stream != nil:
			stream.damaged = true
		case err != nil && !hasOwnKeys(string(doc.JSON)):
			continue // Other programs' JSON has events and intervals too.
		case err != nil:
			out.Refuse(err)
		case report.Event == "interval" && stream != nil:
			stream.Intervals = append(stream.Intervals, report.Data)
		case report.Event == "" && (report.Start != nil || report.End != nil):
			endStream()
			out.AddOrRefuse(report.measurement())
		case report.Start != nil || report.End != nil || report.Error != "":
			if report.Start != nil || stream != nil && stream.End != nil {
				endStream()
			}
			stream = cmp.Or(stream, &jsonReport{})
			stream.Start, stream.End = cmp.Or(report.Start, stream.Start), report.End
			stream.Error = cmp.Or(stream.Error, report.Error)
		}
	}
	endStream()
}

func decodeReport(doc output.Document) (*jsonReport, error) {
	if doc.Err != nil {
		return nil, fmt.Errorf("%w: %w", output.ErrUnfinished, doc.Err)
	}
	report := new(jsonReport)
	err := json.Unmarshal(doc.JSON, report)
	switch report.Event {
	case "start":
		err = json.Unmarshal(report.Data, &report.Start)
	case "end":
		err = json.Unmarshal(report.Data, &report.End)
	case "error":
		err = json.Unmarshal(report.Data, &report.Error)
	}
	if err != nil {
		return nil, fmt.Errorf("damaged JSON: %w", err)
	}
	return report, nil
}

func (r *jsonReport) measurement() (output.Measurement, error) {
	switch {
	case r.Error != "":
		return output.Measurement{}, output.Failure(r.Error)
	case r.End == nil && r.damaged:
		return output.Measurement{}, fmt.Errorf("%w: there is no end summary", output.ErrUnfinished)
	case r.End == nil || len(r.End.sum)+len(r.End.received) == 0:
		return output.Measurement{}, fmt.Errorf("%w: there is no end summary", output.ErrKilled)
	case r.Start == nil:
		return output.Measurement{}, errors.New("there is no start section, so the test is unknown")
	}
	test := r.Start.Test
	if test.Protocol != "TCP" && test.Protocol != "UDP" {
		return output.Measurement{}, fmt.Errorf("protocol %q: only TCP and UDP are read", output.Excerpt(test.Protocol))
	}
	run := testResult{
		version: strings.TrimPrefix(r.Start.Version, "iperf "), server: r.Start.Accepted != nil,
		udp: test.Protocol == "UDP", direction: output.Forward, streams: test.Streams, size: test.Size,
		offered: cmp.Or(test.Offered, r.Start.Offered), omits: test.Omit > 0,
		cpu: max(r.End.cpu.Local, r.End.cpu.Remote), flows: r.End.flows(),
		target: output.Endpoint(r.Start.Target.Host, r.Start.Target.Port.String()),
	}
	if len(r.Start.Connected) > 0 {
		first := r.Start.Connected[0]
		run.ports, run.local, run.remote = []int{first.Local, first.Remote}, first.LocalHost, first.RemoteHost
	}
	if f := &run.flows[0]; run.server && test.Reverse == 0 && len(run.flows) == 1 && f.sent+f.received == 0 {
		if err := f.receiveIntervals(r.Intervals); err != nil {
			return output.Measurement{}, err
		}
	} else if f.estimated && test.Size > 0 {
		f.sentPackets = math.Round(f.sentBytes / test.Size)
	}
	if len(run.flows) > 1 {
		run.direction = output.Both
	} else if test.Reverse != 0 {
		run.direction = output.Reverse
	}
	m, err := run.measurement()
	m.UnixTime = r.Start.Timestamp.Seconds
	m.SizeFollowsMTU = m.SizeFollowsMTU || run.udp && test.Size > 0 && test.Size == r.Start.Segment
	return m, err
}

// receiveIntervals is for a server whose total is the sender's, which it does not know and prints as 0.
func (f *flow) receiveIntervals(intervals []json.RawMessage) error {
	var seconds float64
	for _, raw := range intervals {
		var interval struct {
			Sum jsonSum `json:"sum"`
		}
		if err := json.Unmarshal(raw, &interval); err != nil {
			return fmt.Errorf("damaged JSON: %w", err)
		}
		if !interval.Sum.Omitted {
			f.receivedBytes, seconds = f.receivedBytes+interval.Sum.Bytes, seconds+interval.Sum.Seconds
		}
	}
	if seconds > 0 {
		f.received, f.estimated = 8*f.receivedBytes/seconds, false
	}
	return nil
}

func (e *jsonEnd) flows() []flow {
	at := func(sums []jsonSum, i int) jsonSum {
		if i < len(sums) {
			return sums[i]
		}
		return jsonSum{}
	}
	flows := make([]flow, min(2, max(len(e.sum), len(e.received))))
	for i := range flows {
		// UDP's sum has the sender's rate beside the receiver's loss and jitter.
		sum, sent, received := at(e.sum, i), at(e.sent, i), at(e.received, i)
		if len(e.received) == 0 {
			sent = sum
		} else if len(e.sum) == 0 {
			sum = received
		}
		flows[i] = flow{
			sent: sent.Rate, sentBytes: sent.Bytes, retransmits: sent.Retransmits,
			received: received.Rate, receivedBytes: received.Bytes,
			lost: sum.Lost, packets: sum.Packets, estimated: len(e.received) == 0,
			sentPackets: sent.Packets, seen: cmp.Or(received.Packets, sum.Packets),
		}
		if sum.Jitter != nil {
			flows[i].jitter = new(*sum.Jitter * output.Milli)
		}
	}
	return flows
}
