package analysis

import (
	"strings"
	"testing"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
)

func TestACurveIsComparedWithItsOwnFirstPoint(t *testing.T) {
	t.Parallel()
	f := newRun("x,mode=a,n=0/pod", "x,mode=a,n=50/pod", "x,mode=b,n=50/pod", "x,mode=b,n=0/pod").
		fill(16, 8e9, 2e9, 4e9, 4e9)
	for i, s := range f.Plan.Subjects {
		mode, n, _ := strings.Cut(strings.TrimPrefix(s.Name, "x,mode="), ",n=")
		f.Plan.Subjects[i].Options = param.Values{"mode": param.Text(mode), "n": param.Literal(n)}
		f.Plan.Subjects[i].Sweep = record.Sweep{Of: "x", Over: []string{"mode", "n"}}
	}
	curves := f.summary(t).Curves
	if len(curves) != 2 {
		t.Fatalf("got %+v, want a curve over n for each mode", curves)
	}
	for i, want := range []struct {
		name    string
		change  float64
		verdict summary.Verdict
	}{{"x,mode=a", -0.75, summary.Worse}, {"x,mode=b", 0, summary.Same}} {
		c := curves[i]
		first, last := c.Points[0], c.Points[1]
		if c.Name != want.name || first.At != 0 || first.Change != nil ||
			last.Change.Against.Subject != first.Subject ||
			!near(last.Change.Value, want.change, 0.01) || last.Change.Verdict != want.verdict {
			t.Errorf("got %+v with %+v, want %+v", c, last.Change, want)
		}
	}
}

func TestTheTimesOfACrowdAreMedians(t *testing.T) {
	t.Parallel()
	f := newRun("a/pod", "b/pod").fill(8, 1, 1)
	for _, c := range []record.CrowdChange{
		{Subject: "a", From: 9, Written: 1, InEffect: 2}, {Subject: "b", To: 9, Written: 4, InEffect: 5},
		{Subject: "b", To: 9, Written: 5, InEffect: 7}, {Subject: "b", To: 9, Written: 6, InEffect: 60},
	} {
		f.Switches = append(f.Switches, record.Switch{Crowds: []record.CrowdChange{c}})
	}
	got := f.summary(t).Crowds
	if len(got) != 2 || got[0] != (summary.Crowd{Subject: "b", To: 9, Times: 3, InEffect: 7, Lag: 2}) {
		t.Errorf("got %+v", got)
	}
}
