package report

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"

	"tare/internal/lists"
	"tare/internal/report/gate"
	"tare/internal/report/view"
	"tare/internal/summary"
	"tare/internal/vocab"
)

type (
	junitFile struct {
		XMLName xml.Name `xml:"testsuites"`
		Name    string   `xml:"name,attr"`
		junitCounts
		Suites []junitSuite `xml:"testsuite"`
	}
	junitCounts struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Errors   int `xml:"errors,attr"`
		Skipped  int `xml:"skipped,attr"`
	}
	junitSuite struct {
		Name string `xml:"name,attr"`
		junitCounts
		Labels *junitLabels `xml:"properties"`
		Cases  []junitCase  `xml:"testcase"`
	}
	junitLabels struct {
		Each []junitLabel `xml:"property"`
	}
	junitLabel struct {
		Key   string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	}
	junitCase struct {
		Class   string       `xml:"classname,attr"`
		Name    string       `xml:"name,attr"`
		Failure *junitReason `xml:"failure"`
		Skipped *junitReason `xml:"skipped"`
		Output  string       `xml:"system-out,omitempty"`
	}
	junitReason struct {
		Message string `xml:"message,attr"`
		Text    string `xml:",chardata"`
	}
)

// writeJUnit fails a test case wherever the gate trips, and skips one that leaves it undecided.
// With no conditions it judges as for "worse": a test report that cannot fail would mislead.
func writeJUnit(out *bytes.Buffer, s *summary.Summary, opts Options) error {
	if len(opts.FailOn) == 0 {
		opts.FailOn = []gate.Condition{gate.Worse}
	}
	v, failOn := arrange(s, opts), opts.FailOn
	cases := []junitCase{runCase(v, failOn)}
	for _, r := range v.Results {
		if r.Primary {
			cases = append(cases, resultCase(v, r, failOn))
		}
	}
	for _, share := range gate.Shares(v.Summary) {
		c := junitCase{Class: "shares", Name: share.Scope.String(), Output: string(share.Change.Verdict)}
		c.mark(gate.Share(share, failOn))
		if share.Change.Verdict == summary.Inconclusive {
			c.Skipped = reason(c.Output)
		}
		cases = append(cases, c)
	}
	for _, r := range v.Requirements {
		c := junitCase{Class: "requirements", Name: r.Scope.String() + ": " + r.Rule, Output: string(r.Status)}
		c.mark(gate.Requirement(r))
		cases = append(cases, c)
	}
	for _, c := range v.Checks {
		cases = append(cases, checkCase(c))
	}
	for _, m := range v.Missing {
		cases = append(cases, junitCase{Class: "missing", Name: m.What(), Failure: reason("no result: " + m.Reason)})
	}
	for _, skip := range v.Skipped {
		why := reason(cmp.Or(skip.Reason, "skipped"))
		cases = append(cases, junitCase{Class: "skipped", Name: skip.What(), Skipped: why})
	}
	file := junitFile{Name: v.Heading()}
	for _, same := range lists.GroupBy(cases, func(c junitCase) string { return c.Class }) {
		file.Suites = append(file.Suites, junitSuite{Name: same[0].Class, junitCounts: countCases(same), Cases: same})
	}
	file.junitCounts = countCases(cases)
	if labels := properties(v); len(labels) > 0 {
		file.Suites[0].Labels = &junitLabels{labels}
	}
	data, err := xml.MarshalIndent(file, "", "  ")
	if err != nil {
		return err
	}
	out.WriteString(xml.Header + string(data) + "\n")
	return nil
}

// properties gives the labels that all runs share by their keys, and those of one side as "side: key".
func properties(v *view.View) []junitLabel {
	var all []junitLabel
	add := func(prefix string, labels summary.Labels) {
		for _, key := range labels.Keys() {
			all = append(all, junitLabel{prefix + key, labels[key]})
		}
	}
	add("", v.Labels)
	for _, side := range v.Sides {
		add(side+": ", v.OwnLabels(side))
	}
	return all
}

func countCases(cases []junitCase) junitCounts {
	counts := junitCounts{Tests: len(cases)}
	for _, c := range cases {
		if c.Failure != nil {
			counts.Failures++
		}
		if c.Skipped != nil {
			counts.Skipped++
		}
	}
	return counts
}

// reason returns nil for no reason.
func reason(why string) *junitReason {
	if why == "" {
		return nil
	}
	return &junitReason{Message: why, Text: why}
}

// mark fails or skips the case as the findings demand.
func (c *junitCase) mark(findings ...gate.Finding) {
	reasons := map[summary.GateStatus][]string{}
	for _, f := range findings {
		reasons[f.Status] = append(reasons[f.Status], f.Reason)
	}
	if c.Failure = reason(strings.Join(reasons[summary.Tripped], "; ")); c.Failure == nil {
		c.Skipped = reason(strings.Join(reasons[summary.Undecided], "; "))
	}
}

func runCase(v *view.View, failOn []gate.Condition) junitCase {
	lines := append(remarks(v), v.MethodLine())
	c := junitCase{Class: "run", Name: "gives a verdict", Output: strings.Join(lines, "\n")}
	c.mark(gate.Whole(v.Summary, failOn)...)
	return c
}

func resultCase(v *view.View, r summary.Result, failOn []gate.Condition) junitCase {
	scale := r.Scale(r.Value)
	c := junitCase{Class: v.ID(r.Label), Name: r.Place.String() + " " + r.Metric, Output: scale.Format(r.Value)}
	c.mark(gate.Result(r, v.Method.Margin, failOn))
	if change := r.Comparison(); change != nil {
		value, interval := view.Change(r, scale)
		c.Output += fmt.Sprintf(", %s against %s (%s): %s", value, change.Against, interval, change.Verdict)
		if c.Skipped != nil {
			c.Skipped.Text = c.Output
		}
	}
	for _, warning := range v.WarningsOn(r) {
		c.Output += "\nwarning " + warning
	}
	if c.Failure != nil {
		c.Failure.Text = c.Output
	}
	return c
}

func checkCase(check summary.Check) junitCase {
	c := junitCase{
		Class: "checks", Name: check.Place().String() + " " + check.Check,
		Failure: reason(gate.Check(check).Reason),
		Output:  strings.TrimSuffix(string(check.Status)+": "+check.Detail, ": "),
	}
	if check.Expect == "" && check.Status != vocab.Yes {
		// Nothing demanded another answer, but it must not look like a pass.
		c.Skipped = reason(c.Output)
	}
	return c
}
