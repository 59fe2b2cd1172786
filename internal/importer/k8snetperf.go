package importer

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"tare/internal/importer/sheet"
	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// The columns of k8s-netperf's CSV vary by release. These are in all.
var k8sNetperfColumns = []string{"profile", "same node", "host network", "message size"}

var k8sNetperfKinds = map[string]string{
	"TCP_STREAM": tcpStream, "UDP_STREAM": udpStream, "TCP_RR": tcpRR, "UDP_RR": udpRR, "TCP_CRR": tcpCRR,
}

var errNoRows = errors.New("a header, but no result rows")

func recogniseK8sNetperf(text string) bool {
	_, found := sheet.Find(text, k8sNetperfColumns...)
	return found == len(k8sNetperfColumns)
}

// readK8sNetperf takes each row as one sample, though it is the mean of several.
func readK8sNetperf(text string, out *findings) {
	header, _ := sheet.Find(text, k8sNetperfColumns...)
	rows, err := header.Rows()
	if err != nil || len(rows) == 0 {
		out.refuse(cmp.Or(err, errNoRows))
		return
	}
	var numbers []string
	for _, row := range rows {
		numbers = append(numbers, row.Cell("avg throughput"), row.Cell("99%tile observed latency"), row.Cell("value"))
	}
	notation := header.Notation(numbers)
	for _, row := range rows {
		m, err := k8sNetperfLoad(row)
		if err == nil {
			err = k8sNetperfValues(&m, row, notation)
		}
		if err != nil {
			err = fmt.Errorf("line %d, %s: %w", row.Line, excerpt(m.Name), err)
		}
		out.take(m, err)
	}
}

func k8sNetperfLoad(row sheet.Row) (Measurement, error) {
	profile := strings.ToUpper(row.Cell("profile"))
	m := newMeasurement("k8s-netperf", k8sNetperfKinds[profile])
	if m.Name = strings.TrimSpace(row.Cell("driver") + " " + profile); m.Kind == "" {
		return m, errors.New("not a profile that tare reads")
	}
	m.textParam("driver", strings.ToLower(row.Cell("driver")))
	size, sizeErr := sheet.Count(row.Cell("message size"))
	parallel, parallelErr := sheet.Count(cmp.Or(row.Cell("parallelism"), "1"))
	burst, burstErr := sheet.Count(cmp.Or(row.Cell("burst"), "0"))
	if err := cmp.Or(sizeErr, parallelErr, burstErr); err != nil {
		return m, err
	}
	m.sizeParam("size", size)
	if strings.HasSuffix(m.Kind, "-stream") {
		m.countParam("streams", parallel)
	} else if inFlight := parallel * (1 + burst); inFlight >= 1 && inFlight < 1<<20 {
		m.Concurrency = int(inFlight)
		if m.countParam("burst", burst); parallel > 1 {
			m.countParam("connections", parallel)
		}
	}
	// A row has one path. Whatever else sets it apart is a parameter.
	for _, column := range []struct {
		name string
		path vocab.Path
	}{{"same node", vocab.SameNode}, {"host network", vocab.Host}, {"service", vocab.Service}, {"external server", ""}, {"virt", ""}} {
		key := strings.ReplaceAll(column.name, " ", "-")
		switch cell := strings.ToLower(row.Cell(column.name)); {
		case cell == "" || cell == "false":
		case cell != "true":
			return m, fmt.Errorf("%s is %q, want true or false", column.name, excerpt(cell))
		case m.Path == vocab.NoPath && column.path != vocab.NoPath:
			m.Path = column.path
		default:
			m.switchParam(key, true)
		}
	}
	m.Path = cmp.Or(m.Path, vocab.Pod)
	m.textParam("udn", row.Cell("udn info"))
	m.textParam("bridge", row.Cell("bridge info"))
	return m, nil
}

func k8sNetperfValues(m *Measurement, row sheet.Row, notation sheet.Notation) error {
	value, err := notation.Number(cmp.Or(row.Cell("avg throughput"), row.Cell("value")))
	if err != nil {
		return err
	}
	// The file of losses has a row for each type in place of the other results.
	switch kind := strings.ToLower(row.Cell("type")); {
	case strings.Contains(kind, "retransmi"):
		m.set(record.Retransmits, value)
		return nil
	case strings.Contains(kind, "loss percent"):
		m.set(record.Loss, value/100)
		return nil
	}
	u, err := parseUnit(row.Cell("throughput metric"))
	switch stream := strings.HasSuffix(m.Kind, "-stream"); {
	case err != nil:
		return err
	case stream && u.base == unit.BitsPerSecond:
		m.set(record.Throughput, value*u.factor) // a stream's latency is no round trip
		return nil
	case stream || u.base != unit.PerSecond:
		return fmt.Errorf("the unit %s does not fit the profile", excerpt(row.Cell("throughput metric")))
	}
	m.set(record.Rate, value*u.factor)
	p99, err := notation.Number(row.Cell("99%tile observed latency"))
	if err != nil {
		return fmt.Errorf("latency %w", err)
	}
	if p99 == 0 {
		return nil
	}
	if u, err = parseUnit(row.Cell("latency metric")); err != nil || u.base != unit.Second {
		return fmt.Errorf("the latency's unit %q is not one of time", excerpt(row.Cell("latency metric")))
	}
	m.set(record.LatencyP99, p99*u.factor)
	if mean := float64(m.Concurrency) / value; strings.EqualFold(row.Cell("driver"), "uperf") && mean > 10*p99*u.factor {
		return fmt.Errorf("the rate is implausible: it makes the mean round trip %.0f times the p99; old releases wrote uperf's Mb/s under OP/s", mean/(p99*u.factor))
	}
	return nil
}
