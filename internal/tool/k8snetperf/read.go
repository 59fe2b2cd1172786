// Package k8snetperf reads the CSV files that k8s-netperf saves, and the tables that it prints.
package k8snetperf

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/tool/output/sheet"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Format reads the CSV of results and the CSV of losses.
var Format = output.Format{
	Name:      "k8s-netperf",
	Recognise: recognise,
	Read:      read,
	Exclusive: true,
}

// The columns of k8s-netperf's CSV vary by release. These are in all.
var columns = []string{"profile", "same node", "host network", "message size"}

var kindByProfile = map[string]string{
	"TCP_STREAM": output.TCPStream, "UDP_STREAM": output.UDPStream, "TCP_RR": output.TCPRR, "UDP_RR": output.UDPRR,
	"TCP_CRR": output.TCPCRR,
}

func recognise(text string) bool {
	_, found := sheet.Find(text, columns...)
	return found == len(columns)
}

// read takes each row as one sample, though it is the mean of several.
func read(text string, out *output.Results) {
	header, _ := sheet.Find(text, columns...)
	rows, err := header.Rows()
	if err != nil || len(rows) == 0 {
		out.Refuse(cmp.Or[error](err, output.Failure(sheet.ErrNoRows.Error())))
		return
	}
	var numbers []string
	for _, row := range rows {
		numbers = append(numbers, row.Cell("avg throughput"), row.Cell("99%tile observed latency"), row.Cell("value"))
	}
	notation := header.Notation(numbers)
	for _, row := range rows {
		m, err := describeLoad(&row)
		if err == nil {
			err = setValues(&m, row, notation)
		}
		if err != nil {
			err = fmt.Errorf("line %d, %s: %w", row.Line, output.Excerpt(m.Name), err)
		}
		out.AddOrRefuse(m, err)
	}
}

// cells gives a row's text under a column of the CSV.
type cells interface{ Cell(column string) string }

func describeLoad(row cells) (output.Measurement, error) {
	profile := strings.ToUpper(row.Cell("profile"))
	m := output.NewMeasurement("k8s-netperf", kindByProfile[profile])
	m.Name = strings.TrimSpace(row.Cell("driver") + " " + profile)
	if m.Kind == "" {
		return m, errors.New("not a profile that tare reads")
	}
	m.SetTextParam("driver", strings.ToLower(row.Cell("driver")))
	size, sizeErr := sheet.Count(row.Cell("message size"))
	parallel, parallelErr := sheet.Count(cmp.Or(row.Cell("parallelism"), "1"))
	burst, burstErr := sheet.Count(cmp.Or(row.Cell("burst"), "0"))
	if err := cmp.Or(sizeErr, parallelErr, burstErr); err != nil {
		return m, err
	}
	m.SetSizeParam("size", size)
	if strings.HasSuffix(m.Kind, "-stream") {
		m.SetCountParam("streams", parallel)
	} else if inFlight := parallel * (1 + burst); inFlight >= 1 && inFlight < 1<<20 {
		m.Concurrency = int(inFlight)
		m.SetCountParam("burst", burst)
		if parallel > 1 {
			m.SetCountParam("connections", parallel)
		}
	}
	// A row has one path. Whatever else sets it apart is a parameter.
	for _, column := range []struct {
		name string
		path vocab.Path
	}{
		{"same node", vocab.SameNode}, {"host network", vocab.Host}, {"service", vocab.Service},
		{"external server", ""}, {"virt", ""},
	} {
		key := strings.ReplaceAll(column.name, " ", "-")
		switch cell := strings.ToLower(row.Cell(column.name)); {
		case cell == "" || cell == "false":
		case cell != "true":
			return m, fmt.Errorf("%s is %q, want true or false", column.name, output.Excerpt(cell))
		case m.Path == vocab.NoPath && column.path != vocab.NoPath:
			m.Path = column.path
		default:
			m.SetBoolParam(key, true)
		}
	}
	m.Path = cmp.Or(m.Path, vocab.Pod)
	m.SetTextParam("udn", row.Cell("udn info"))
	m.SetTextParam("bridge", row.Cell("bridge info"))
	m.SetSetup("sr-iov", cmp.Or(row.Cell("sr-iov info"), "none"))
	return m, nil
}

func setValues(m *output.Measurement, row sheet.Row, notation sheet.Notation) error {
	value, err := notation.Number(cmp.Or(row.Cell("avg throughput"), row.Cell("value")))
	if err != nil {
		return err
	}
	if setLoss(m, row.Cell("type"), value) {
		return nil
	}
	u, err := output.ParseUnit(row.Cell("throughput metric"))
	if err == nil {
		err = setRate(m, value, u, row.Cell("throughput metric"))
	}
	if err != nil || u.Base == unit.BitsPerSecond { // a stream's latency is no round trip
		return err
	}
	p99, err := notation.Number(row.Cell("99%tile observed latency"))
	if err != nil {
		return fmt.Errorf("latency %w", err)
	}
	if p99 == 0 {
		return nil
	}
	if u, err = output.ParseUnit(row.Cell("latency metric")); err != nil || u.Base != unit.Second {
		return fmt.Errorf("the latency's unit %q is not one of time", output.Excerpt(row.Cell("latency metric")))
	}
	m.Set(record.LatencyP99, p99*u.Factor)
	return checkRate(m)
}

// setLoss takes a row of the losses, which has a type in place of the other results.
func setLoss(m *output.Measurement, kind string, value float64) (isLoss bool) {
	switch kind = strings.ToLower(kind); {
	case strings.Contains(kind, "retransmi"):
		m.Set(record.Retransmits, value)
	case strings.Contains(kind, "loss percent"):
		m.Set(record.Loss, value/100)
	default:
		return false
	}
	return true
}

func setRate(m *output.Measurement, value float64, u output.ScaledUnit, spelt string) error {
	switch stream := strings.HasSuffix(m.Kind, "-stream"); {
	case stream && u.Base == unit.BitsPerSecond:
		m.Set(record.Throughput, value*u.Factor)
	case !stream && u.Base == unit.PerSecond:
		m.Set(record.Rate, value*u.Factor)
	default:
		return fmt.Errorf("the unit %s does not fit the profile", output.Excerpt(spelt))
	}
	return nil
}

// checkRate refuses a rate of requests that cannot go with its latency.
func checkRate(m *output.Measurement) error {
	rate, _ := m.Value(record.Rate)
	p99, _ := m.Value(record.LatencyP99)
	mean := float64(m.Concurrency) / rate
	if m.Params["driver"].String() == "uperf" && rate > 0 && p99 > 0 && mean > 10*p99 {
		return fmt.Errorf("the rate is implausible: it makes the mean round trip %.0f times the p99; "+
			"old releases wrote uperf's Mb/s under OP/s", mean/p99)
	}
	return nil
}
