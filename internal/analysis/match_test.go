package analysis

import (
	"slices"
	"strings"
	"testing"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/summary"
)

// parseSettings takes "key=value" for a setting at its default, and "key=value!" for one that is not.
func parseSettings(text string) (param.Values, param.Meanings) {
	values, meanings := param.Values{}, param.Meanings{}
	for setting := range strings.FieldsSeq(text) {
		setting, changed := strings.CutSuffix(setting, "!")
		key, value, _ := strings.Cut(setting, "=")
		values[key], meanings[key] = param.Text(value), param.Meaning{IsDefault: !changed}
	}
	return values, meanings
}

func withParams(text string) fixture {
	f := newRun("a/pod").fill(8, 1)
	f.workload().Params, f.workload().Meanings = parseSettings(text)
	return f
}

func hasChange(r summary.Result) bool { return r.Change != nil }

func TestWhichWorkloadsMatch(t *testing.T) {
	for _, c := range []struct {
		name, old, fresh string
		match            bool
	}{
		{"a new parameter at its default", "size=1", "size=1 clients=1", true},
		{"a new parameter that was set", "size=1", "size=1 clients=4!", false},
		{"the default changed", "size=1", "size=2", false},
		{"the old default was asked for", "size=1", "size=1! clients=1", true},
		{"the new default was asked for", "size=2!", "size=2 clients=1", true},
		{"an old parameter was set", "size=1 duration=5s!", "size=1 clients=1", false},
	} {
		for _, order := range [][2]string{{c.old, c.fresh}, {c.fresh, c.old}} {
			s := summarise(t, withParams(order[0]).side("before"), withParams(order[1]).side("after"))
			if slices.ContainsFunc(s.Results, hasChange) != c.match || (len(s.Missing) == 0) != c.match {
				t.Errorf("%s: %q against %q: got %+v, missing %+v", c.name, order[1], order[0], s.Results, s.Missing)
			}
		}
	}
}

func TestAnOldRunDoesNotJoinTwoDefaults(t *testing.T) {
	s := summarise(t, withParams("").side("old"), withParams("clients=1").side("new"),
		withParams("clients=2").side("newer"))
	if got := lists.Filter(s.Results, hasChange); len(got) != 1 || got[0].Side != "new" {
		t.Errorf("got changes in %+v", got)
	}
}

func TestAnOldRunMatchesOnlyTheDefaultOfASweep(t *testing.T) {
	sweep, byDefault := withParams("clients=4!"), withParams("clients=1")
	byDefault.workload().ID = "one"
	byDefault.change(func(t *record.Trial) { t.Workload = "one" })
	sweep.Plan.Workloads = append(sweep.Plan.Workloads, *byDefault.workload())
	sweep.Trials = append(sweep.Trials, byDefault.Trials...)
	got := lists.Filter(summarise(t, withParams("").side("old"), sweep.side("new")).Results, hasChange)
	if len(got) != 1 || got[0].Params.String() != "clients=1" {
		t.Errorf("got changes in %+v", got)
	}
}

func TestWhatImportedDataLeavesOutIsNotTakenForADefault(t *testing.T) {
	imported := withParams("")
	imported.Imported = "csv"
	a, b := imported.side("table"), withParams("streams=1").side("run")
	for _, s := range []*summary.Summary{summarise(t, a, b), summarise(t, b, a)} {
		if slices.ContainsFunc(s.Results, hasChange) {
			t.Errorf("got %+v", s.Results)
		}
	}
}

func TestASubjectThatGainsADefaultIsStillPooled(t *testing.T) {
	for options, differs := range map[string]bool{"loss=0": false, "loss=1%!": true} {
		old, fresh := ordinary(), ordinary()
		fresh.Plan.Subjects[1].Options, fresh.Plan.Subjects[1].Meanings = parseSettings(options)
		if got := summarise(t, Side{Runs: []*record.Run{old.Run, fresh.Run}}).Warnings; (len(got) > 0) != differs {
			t.Errorf("%s: got the warnings %+v", options, got)
		}
	}
}

func TestSentencesNameTimingOnlyWhereItVaries(t *testing.T) {
	timed := func(duration string) *record.Run {
		f := withParams("streams=4! duration=" + duration + "!")
		f.workload().ID += ",duration=" + duration + ",streams=4"
		f.workload().Shown = []string{"duration", "streams"}
		f.workload().Meanings["duration"] = param.Meaning{About: param.Timing}
		return f.change(func(t *record.Trial) { t.Workload = f.workload().ID }).Run
	}
	for want, runs := range map[string][]*record.Run{
		"streams=4": {timed("1s")}, "duration=1s,streams=4": {timed("1s"), timed("2s")},
	} {
		if got := summarise(t, Side{Runs: runs}).Results[0].Wording.Params; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
