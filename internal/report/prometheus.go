package report

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	model "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"tare/internal/lists"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/vocab"
)

// A label is a name and its value.
type label [2]string

// An exposition is gauges in the making. Each series also gets the labels that the user gave its side.
type exposition struct {
	*view.View
	families []*model.MetricFamily
	series   map[string]*model.Metric
}

var gaugeHelp = map[string]string{
	"change":                 "The result over its baseline's, less 1. It is steady between runs.",
	"difference":             "The result less its baseline's, for a metric that can be zero.",
	"value":                  "The result, in the base unit of its label. It drifts with the machine.",
	"verdict":                "1 for the verdict of a primary change, and 0 for the others.",
	"check":                  "1 for the answer of a check, and 0 for the others.",
	"requirement":            "1 for the answer to a rule, and 0 for the others.",
	"gate":                   "1 for the outcome of the gate, and 0 for the others.",
	"warnings":               "How many warnings have that code.",
	"missing_results":        "How many planned results there are none of.",
	"run_start_time_seconds": "When the run started, with its id, and how it ended.",
}

func writePrometheus(out *bytes.Buffer, s *summary.Summary, opts Options) error {
	e := &exposition{View: arrange(s, opts), series: map[string]*model.Metric{}}
	for _, line := range remarks(e.View) {
		out.WriteString("# - " + line + "\n") // The dash keeps a line that starts with HELP or TYPE a comment.
	}
	for _, r := range slices.Concat(e.Results, e.Overheads) {
		if r.Primary || !opts.Brief {
			e.result(r)
		}
	}
	answers := []vocab.Status{vocab.Yes, vocab.No, vocab.Unknown}
	for _, c := range e.Checks {
		states(e, "check", "status", answers, c.Status, label{"side", c.Side}, label{"subject", c.Subject},
			label{"check", c.Check})
	}
	for _, r := range e.Requirements {
		states(e, "requirement", "status", answers, r.Status, append(e.scope(r.Scope), label{"rule", r.Rule})...)
	}
	if e.Gate != nil {
		states(e, "gate", "status", []summary.GateStatus{summary.Passed, summary.Undecided, summary.Tripped},
			e.Gate.Status)
	}
	for _, same := range lists.GroupBy(e.Warnings, func(w summary.Warning) string { return w.Code }) {
		e.set("warnings", float64(len(same)), label{"code", same[0].Code})
	}
	e.set("missing_results", float64(len(e.Missing)))
	for _, run := range e.Method.Runs {
		if !run.Started.IsZero() {
			e.set("run_start_time_seconds", float64(run.Started.Unix()), label{"side", run.Side}, label{"run", run.ID},
				label{"version", run.Version}, label{"stop", string(run.Stop)})
		}
	}
	for _, family := range e.families {
		if _, err := expfmt.MetricFamilyToText(out, family); err != nil {
			return err
		}
	}
	return nil
}

func (e *exposition) scope(s summary.Scope) []label {
	return []label{
		{"side", s.Side}, {"subject", s.Subject}, {"path", string(s.Path)}, {"workload", e.ID(s.Label)},
		{"metric", s.Metric},
	}
}

func (e *exposition) result(r summary.Result) {
	inUnit := label{"unit", string(r.Unit)}
	if c := r.Comparison(); c != nil {
		labels := append(e.scope(r.Scope()),
			label{"against", strings.TrimSpace(c.Against.String() + " " + e.ID(c.AgainstLabel))},
			label{"better", string(r.Better)})
		if r.Change != nil {
			e.estimate("change", c.Value, c.Interval, labels)
		} else {
			e.estimate("difference", c.Value, c.Interval, append(slices.Clone(labels), inUnit))
		}
		if r.Primary {
			verdicts := []summary.Verdict{summary.Better, summary.Same, summary.Worse, summary.Inconclusive}
			states(e, "verdict", "verdict", verdicts, c.Verdict, labels...)
		}
	}
	e.estimate("value", r.Value, r.Interval, append(e.scope(r.Scope()), inUnit))
}

// estimate gives no series for the bounds of an interval that there is not.
func (e *exposition) estimate(name string, value float64, i summary.Interval, labels []label) {
	e.set(name, value, labels...)
	if low, high, ok := i.Bounds(); ok {
		e.set(name+"_low", low, labels...)
		e.set(name+"_high", high, labels...)
	}
}

func states[State ~string](e *exposition, name, key string, all []State, now State, labels ...label) {
	for _, state := range all {
		value := 0.0
		if state == now {
			value = 1
		}
		e.set(name, value, append(slices.Clone(labels), label{key, string(state)})...)
	}
}

// set keeps the first value of a series, as a repeat would spoil the whole file.
func (e *exposition) set(name string, value float64, labels ...label) {
	values := map[string]string{}
	for _, l := range labels {
		values[l[0]] = l[1]
	}
	ofSide := e.LabelsOf(values["side"])
	for _, key := range ofSide.Keys() {
		values[summary.PrometheusName(key)] = ofSide[key]
	}
	id, metric := name, &model.Metric{Gauge: &model.Gauge{Value: &value}}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key] != "" {
			id += "\n" + key + "=" + values[key]
			metric.Label = append(metric.Label, &model.LabelPair{Name: &key, Value: new(values[key])})
		}
	}
	if e.series[id] == nil {
		e.series[id] = metric
		family := e.family(name)
		family.Metric = append(family.Metric, metric)
	}
}

func (e *exposition) family(name string) *model.MetricFamily {
	family, found := lists.Find(e.families, func(f *model.MetricFamily) bool { return f.GetName() == "tare_"+name })
	if !found {
		help, isOwn := gaugeHelp[name]
		if of, bound, _ := strings.Cut(name, "_"); !isOwn {
			help = "The " + bound + " end of the 95% interval of tare_" + of + "."
		}
		family = &model.MetricFamily{Name: new("tare_" + name), Help: &help, Type: model.MetricType_GAUGE.Enum()}
		e.families = append(e.families, family)
	}
	return family
}
