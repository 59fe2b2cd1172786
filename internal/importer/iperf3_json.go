package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"tare/internal/importer/plain"
)

// An iperfReport is the document of -J, or one event of --json-stream.
type iperfReport struct {
	Start *iperfStart `json:"start"`
	End   *iperfEnd   `json:"end"`
	Error string      `json:"error"`

	Event string          `json:"event"`
	Data  json.RawMessage `json:"data"`
}

type iperfStart struct {
	Version   string `json:"version"`
	Connected []struct {
		Local  int `json:"local_port"`
		Remote int `json:"remote_port"`
	} `json:"connected"`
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

// An iperfEnd holds each sum once for each direction.
type iperfEnd struct {
	sum, sent, received []iperfSum
	cpu                 struct {
		Local  float64 `json:"host_total"`
		Remote float64 `json:"remote_total"`
	}
}

type iperfSum struct {
	Bytes       float64  `json:"bytes"`
	Rate        float64  `json:"bits_per_second"`
	Retransmits *float64 `json:"retransmits"`
	Jitter      *float64 `json:"jitter_ms"`
	Lost        float64  `json:"lost_packets"`
	Packets     float64  `json:"packets"`
}

// UnmarshalJSON goes key by key, because before 3.11 the second direction of
// --bidir repeats the keys of the first.
func (e *iperfEnd) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return errors.New("end is not an object")
	}
	sums := map[string]*[]iperfSum{"sum": &e.sum, "sum_sent": &e.sent, "sum_received": &e.received}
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
			var sum iperfSum
			err = decoder.Decode(&sum)
			if second || len(*list) == 0 || !labelled {
				*list = append(*list, sum)
			} else {
				*list = []iperfSum{sum, (*list)[0]} // a program has reordered the keys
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

var iperfKeys = mentions(`"iperf `, `"test_start"`, `"sum_sent"`, `"intervals"`, `"event"`)

// readIperfJSON reads whole reports and streams of events.
func readIperfJSON(text string, out *findings) {
	var stream *iperfReport // the events so far
	endStream := func() {
		if stream != nil {
			out.take(stream.measurement())
		}
		stream = nil
	}
	for _, doc := range out.documents(text) {
		if !iperfKeys(string(doc.JSON)) {
			continue
		}
		report, err := decodeIperf(doc)
		switch {
		case err != nil && stream != nil:
			continue // the stream will be found to lack its end
		case err != nil:
			out.refuse(err)
		case report.Event == "" && (report.Start != nil || report.End != nil):
			endStream()
			out.take(report.measurement())
		case report.Start != nil || report.End != nil || report.Error != "":
			if report.Start != nil || stream != nil && stream.End != nil {
				endStream()
			}
			stream = cmp.Or(stream, &iperfReport{})
			stream.Start, stream.End = cmp.Or(report.Start, stream.Start), report.End
			stream.Error = cmp.Or(stream.Error, report.Error)
		}
	}
	endStream()
}

func decodeIperf(doc plain.Document) (*iperfReport, error) {
	if doc.Err != nil {
		return nil, fmt.Errorf("%w: %w", errUnfinished, doc.Err)
	}
	report := new(iperfReport)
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

func (r *iperfReport) measurement() (Measurement, error) {
	switch {
	case r.Error != "":
		return Measurement{}, errors.New(excerpt(r.Error))
	case r.End == nil || len(r.End.sum)+len(r.End.received) == 0:
		return Measurement{}, fmt.Errorf("%w: there is no end summary", errUnfinished)
	case r.Start == nil:
		return Measurement{}, errors.New("there is no start section, so the test is unknown")
	}
	test := r.Start.Test
	if test.Protocol != "TCP" && test.Protocol != "UDP" {
		return Measurement{}, fmt.Errorf("protocol %q: only TCP and UDP are read", excerpt(test.Protocol))
	}
	run := iperfRun{
		version: strings.TrimPrefix(r.Start.Version, "iperf "), udp: test.Protocol == "UDP", server: r.Start.Accepted != nil,
		direction: forward, streams: test.Streams, size: test.Size, offered: cmp.Or(test.Offered, r.Start.Offered),
		omits: test.Omit > 0, cpu: max(r.End.cpu.Local, r.End.cpu.Remote), flows: r.End.flows(),
	}
	if len(r.Start.Connected) > 0 {
		run.ports = []int{r.Start.Connected[0].Local, r.Start.Connected[0].Remote}
	}
	if len(run.flows) > 1 {
		run.direction = both
	} else if test.Reverse != 0 {
		run.direction = reverse
	}
	return run.measurement()
}

func (e *iperfEnd) flows() []iperfFlow {
	at := func(sums []iperfSum, i int) iperfSum {
		if i < len(sums) {
			return sums[i]
		}
		return iperfSum{}
	}
	flows := make([]iperfFlow, min(2, max(len(e.sum), len(e.received))))
	for i := range flows {
		// UDP's sum has the sender's rate beside the receiver's loss and jitter.
		sum, sent, received := at(e.sum, i), at(e.sent, i), at(e.received, i)
		if len(e.received) == 0 {
			sent = sum
		} else if len(e.sum) == 0 {
			sum = received
		}
		flows[i] = iperfFlow{
			sent: sent.Rate, sentBytes: sent.Bytes, retransmits: sent.Retransmits,
			received: received.Rate, receivedBytes: received.Bytes,
			lost: sum.Lost, packets: sum.Packets, estimated: len(e.received) == 0,
		}
		if sum.Jitter != nil {
			flows[i].jitter = new(*sum.Jitter * milli)
		}
	}
	return flows
}
