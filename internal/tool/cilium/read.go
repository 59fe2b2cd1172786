// Package cilium reads the summary of `cilium connectivity perf`, which runs netperf.
package cilium

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/tool/output/sheet"
	"tare/internal/vocab"
)

// Format reads the two tables of the summary. Each row is one sample.
var Format = output.Format{
	Name:      "cilium",
	Recognise: output.Mentions("same-node ", "other-node ", "Performance Test Summary"),
	Read:      read,
	Program:   &output.Program{Names: []string{"cilium"}, Describe: describeCommand, ManyResults: true},
}

var (
	kindByTest = map[string]string{
		"TCP_STREAM": output.TCPStream, "UDP_STREAM": output.UDPStream, "TCP_RR": output.TCPRR, "UDP_RR": output.UDPRR,
		"TCP_CRR": output.TCPCRR,
	}
	latencyColumns = []struct {
		title  string
		metric record.MetricName
	}{{"mean", record.LatencyMean}, {"p50", record.LatencyP50}, {"p99", record.LatencyP99}}

	// ratePattern wants both decimals, because a rate ends its line and would not show a cut.
	ratePattern = regexp.MustCompile(`^\d+\.\d\d$`)
	rowPattern  = regexp.MustCompile(`\| *(?:same|other)-node *\| *(?:TCP|UDP)_`)
	// titlePattern matches the line above the tables.
	titlePattern = regexp.MustCompile(`🔥 (?:Network )?Performance Test Summary`)
)

func describeCommand(args []string) (record.Traits, bool) {
	o, _ := output.ParseOptions(args, "n", nil)
	load := []output.Setting{
		{Option: "msg-size", Trait: "size", Default: "default"},
		{Option: "streams", Trait: "flows", Default: "default"},
	}
	return output.TraitsOf(o, load, nil), slices.Contains(args, "perf")
}

func read(text string, out *output.Results) {
	before := out.Len()
	for row, err := range sheet.DrawnRows(text, "scenario", "node", "test") {
		var m output.Measurement
		if err == nil {
			m, err = measurement(row)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", output.Excerpt(row.Cell("scenario")+" "+row.Cell("test")), err)
		}
		if out.AddOrRefuse(m, err); out.Fatal != nil {
			return
		}
	}
	if sheet.CountRows(text, rowPattern) > out.Len()-before {
		out.Refuse(sheet.ErrNoTitles)
	}
	if out.Len() == before && titlePattern.MatchString(text) {
		out.Refuse(errors.New("the summary has no rows under the columns Scenario, Node and Test: " +
			"it is cut off, or from a release before `cilium connectivity perf`"))
	}
}

func measurement(row sheet.DrawnRow) (output.Measurement, error) {
	test, several := strings.CutSuffix(row.Cell("test"), "_MULTI")
	m := output.NewMeasurement("cilium", kindByTest[test])
	m.Name = row.Cell("scenario")
	if m.Kind == "" {
		return m, errors.New("not a test that tare reads")
	}
	if err := place(&m, row.Cell("scenario"), row.Cell("node")); err != nil {
		return m, err
	}
	if !strings.HasSuffix(test, "_STREAM") {
		m.Concurrency = 1
		return m, setRequests(&m, row)
	}
	m.SetTextParam("direction", output.Forward)
	if several {
		m.SetTextParam("streams", "several") // The table does not say how many.
	} else if m.Kind == output.TCPStream {
		m.SetCountParam("streams", 1)
	}
	megabits, err := rate(row.Cell("throughput Mb/s"))
	m.Set(record.Throughput, megabits*1e6)
	return m, err
}

// place gives a row its path. Whatever else sets it apart is a parameter.
func place(m *output.Measurement, scenario, node string) error {
	m.Path = vocab.Pod
	if scenario == "host-to-host" {
		m.Path = vocab.Host
	}
	switch node {
	case "same-node":
		m.Path = vocab.SameNode
	case "other-node":
	default:
		return fmt.Errorf("the node is %q, want same-node or other-node", output.Excerpt(node))
	}
	if scenario != "pod-to-pod" && m.Path != vocab.Host {
		m.SetTextParam("scenario", output.Excerpt(scenario))
	}
	return nil
}

func setRequests(m *output.Measurement, row sheet.DrawnRow) error {
	perSecond, err := rate(row.Cell("transaction rate OP/s") + row.Cell("OP/s"))
	if err != nil {
		return err
	}
	m.Set(record.Rate, perSecond)
	for _, column := range latencyColumns {
		if !row.Has(column.title) {
			continue
		}
		latency, err := time.ParseDuration(row.Cell(column.title))
		if err != nil {
			return fmt.Errorf("%s is %q, want a time such as 140µs",
				column.title, output.Excerpt(row.Cell(column.title)))
		}
		m.SetKnown(column.metric, latency.Seconds())
	}
	return nil
}

func rate(cell string) (float64, error) {
	if !ratePattern.MatchString(cell) {
		return 0, fmt.Errorf("the rate is %q, want a number with two decimals: it is cut off or was edited",
			output.Excerpt(cell))
	}
	return output.Number(cell), nil
}
