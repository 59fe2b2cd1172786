package plan

import (
	"errors"
	"maps"
	"slices"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/workload"
)

func (b *builder) readWorkloads() {
	if len(b.root.get("workloads").each())+len(b.root.get("checks").each()) == 0 {
		b.addf(b.root.at, "nothing to measure: list workloads or checks, or give --workload")
	}
	for _, entry := range b.entries("workloads", "tcp-stream") {
		kindName := func(k workload.Kind) string { return k.Name }
		kind, ok := pick(entry.get("kind"), "workload kind", b.Workloads, kindName, &b.mistakes)
		if !ok {
			continue
		}
		from := origin{at: entry.at, paths: b.readPaths(entry.get("paths")), entry: entry}
		decls := slices.Concat(kind.Params, CommonParams())
		b.notePrivate(entry, decls)
		b.noteFiles(entry, decls)
		if axes, ok := readAxes(entry, decls, []string{"kind", "paths", "primary"}, true, &b.mistakes); ok {
			b.sweep(from, kind, decls, b.shareURL(entry, decls, axes))
		}
	}
	b.addIdleTwins()
}

// sweep adds a workload for each combination that the kind takes.
func (b *builder) sweep(from origin, kind workload.Kind, decls []param.Decl, axes []axis) {
	var swept []string
	for _, a := range axes {
		if len(a.values) > 1 {
			swept = append(swept, a.name)
		}
	}
	combinations, err := expand(kind, decls, combine(param.Values{}, axes))
	if err != nil {
		b.add(from.at, err)
		return
	}
	var refused []record.Skip
	for _, params := range combinations {
		if !hasRequired(from.at, decls, params, &b.mistakes) {
			return
		}
		switch err := b.addCombination(from, kind, decls, params, swept); {
		case errors.Is(err, errors.ErrUnsupported):
			id, _ := b.identify(kind.Name, decls, params, swept)
			refused = append(refused, record.Skip{Workload: id, Kind: kind.Name, Reason: err.Error()})
		case err != nil:
			b.add(from.at, err)
		}
	}
	switch {
	case len(refused) == len(combinations) && len(refused) > 0 && !from.entry.implied:
		b.addf(from.at, "%s", refused[0].Reason)
	case len(swept) > 0 || len(refused) == len(combinations):
		// Nobody asked for a combination that only a sweep of defaults made.
		b.plan.Skips = append(b.plan.Skips, refused...)
	}
}

// addCombination returns the error by which the kind refuses it.
func (b *builder) addCombination(
	from origin, kind workload.Kind, decls []param.Decl, params param.Values, swept []string,
) error {
	description, err := kind.Describe(params)
	if err != nil {
		return err
	}
	id, shown := b.identify(kind.Name, decls, params, swept)
	b.addWorkload(from, Workload{
		Workload: record.Workload{
			ID: id, Kind: kind.Name, Params: params, Shown: shown, Meanings: param.MeaningsOf(decls, params),
			Noun: kind.Noun, Loads: description.Resource(),
			Metrics: description.Metrics, Concurrency: description.Concurrency, Paced: description.Paced,
			Sender:   description.Sender,
			InFlight: description.InFlight, Clients: description.Needs.Clients,
		},
		Provider: kind, Description: description, Named: !from.entry.implied,
	})
	return nil
}

// expand lets the kind multiply what was given, and fills in the defaults.
func expand(kind workload.Kind, decls []param.Decl, given []param.Values) ([]param.Values, error) {
	var all []param.Values
	for _, values := range given {
		expanded := []param.Values{values}
		if kind.Expand != nil {
			var err error
			if expanded, err = kind.Expand(values); err != nil {
				return nil, err
			}
		}
		for _, values := range expanded {
			all = append(all, combine(values, defaults(decls, values))...)
		}
		if len(all) > maxSweep {
			return nil, errors.New("the sweep has more than 1000 combinations")
		}
	}
	return all, nil
}

// identify makes a workload's ID, and names the parameters in it. Structures are too long for one,
// but a program tells its load from the plain one.
func (b *builder) identify(kind string, decls []param.Decl, params param.Values, swept []string) (string, []string) {
	id, shown := kind, []string(nil)
	for _, name := range notable(decls, params, swept).Names() {
		decl, _ := param.Find(decls, name)
		if decl.Structure != nil && !decl.IsProgram || isSubjectsURL(name, params) {
			continue
		}
		value := params[name]
		if b.calibrating && name == engineParam {
			name = peerParam
		}
		id, shown = id+","+name+"="+value.String(), append(shown, name)
	}
	return id, shown
}

// choosePrimary makes the metrics that n names, if it names any, the workload's only primary ones.
func (b *builder) choosePrimary(n *node, w *Workload) {
	var choices, chosen []record.MetricName
	for _, m := range w.Metrics {
		if m.Role != record.SystemCPU { // No trial has it, so no trial can be judged by it.
			choices = append(choices, m.Name)
		}
	}
	for _, item := range n.each() {
		chosen = append(chosen, oneOf(item.at, "primary metric", item.text, choices, &b.mistakes))
	}
	if w.PrimaryGiven = chosen != nil; !w.PrimaryGiven {
		return
	}
	w.Metrics = slices.Clone(w.Metrics)
	for i, m := range w.Metrics {
		w.Metrics[i].Primary = slices.Contains(chosen, m.Name)
	}
}

// addWorkload refuses a workload that could not be told from an earlier one.
func (b *builder) addWorkload(from origin, w Workload) {
	if b.calibrating {
		besideBuiltin(&w)
	}
	b.choosePrimary(from.entry.get("primary"), &w)
	for _, old := range b.plan.Workloads {
		switch {
		case old.Kind == w.Kind && maps.Equal(old.Params, w.Params):
			b.addf(from.at, "duplicate workload %q", w.ID)
			return
		case old.ID == w.ID:
			b.addf(from.at, "two workloads would both be shown as %q: give each a name", w.ID)
			return
		}
	}
	b.workloads = append(b.workloads, from)
	b.plan.Workloads = append(b.plan.Workloads, w)
}
