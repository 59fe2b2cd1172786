package importer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/tool/output"
)

// This file decides which imported runs are repeats: those with the same parameters, and no trait that differs.

// A sample is an imported trial, while it is told apart from others.
type sample struct {
	*record.Trial
	run    *record.Run
	input  int
	kind   string
	params param.Values
	moved  bool // it has other parameters or another subject than its run's plan says
}

// TellApart keeps imported runs from being pooled where their traits differ.
// Each input is the runs of one file or folder that the user named.
//
// A load that differs anywhere becomes a parameter. A set-up that differs between
// inputs is what they are compared for. Where it differs within one, it becomes a
// parameter too, unless there is no other input: then each set-up is a subject, and those are compared.
func TellApart(inputs [][]*record.Run) {
	samples := samplesOf(inputs)
	matchDefaultSizes(samples)
	for _, group := range repeats(samples) {
		for _, name := range traitNames(group, loadOf) {
			for _, s := range group {
				s.setParam(name, loadOf(s)[name])
			}
		}
	}
	for _, name := range traitNames(samples, setupOf) {
		splitSetups(samples, name, len(inputs) == 1)
	}
	params, changed := map[*record.Trial]param.Values{}, map[*record.Run]bool{}
	for _, s := range samples {
		if s.moved {
			params[s.Trial], changed[s.run] = s.params, true
		}
	}
	for run := range changed {
		replan(run, params)
	}
}

// samplesOf leaves out the trials with no traits, which stay as they are.
func samplesOf(inputs [][]*record.Run) []*sample {
	var samples []*sample
	for input, runs := range inputs {
		for _, run := range runs {
			if run.Imported == "" {
				continue
			}
			workloads := workloadsOf(run)
			for i, t := range run.Trials {
				if w := workloads[t.Workload]; len(t.Tool.Load)+len(t.Tool.Setup) > 0 || t.Tool.SizeFollowsMTU {
					samples = append(samples,
						&sample{Trial: &run.Trials[i], run: run, input: input, kind: w.Kind, params: w.Params})
				}
			}
		}
	}
	return samples
}

type traitsOf func(*sample) map[string]string

func loadOf(s *sample) map[string]string { return s.Tool.Load }

func setupOf(s *sample) map[string]string { return s.Tool.Setup }

// traitNames lists the traits that have several values. The target comes first, as it often explains the others.
func traitNames(samples []*sample, traits traitsOf) []string {
	firstValue, varying := map[string]string{}, map[string]bool{}
	for _, s := range samples {
		for name, value := range traits(s) {
			if firstValue[name] = cmp.Or(firstValue[name], value); firstValue[name] != value {
				varying[name] = true
			}
		}
	}
	var names []string
	if varying[output.Target] {
		names = append(names, output.Target)
		delete(varying, output.Target)
	}
	return append(names, slices.Sorted(maps.Keys(varying))...)
}

// repeats groups the samples that would be pooled or compared as they stand.
func repeats(samples []*sample) [][]*sample {
	return lists.GroupBy(samples, func(s *sample) string {
		return s.kind + " " + s.params.String() + " " + s.Cell.String()
	})
}

func byInput(samples []*sample) [][]*sample {
	return lists.GroupBy(samples, func(s *sample) int { return s.input })
}

// valuesOf lists a trait's known values in order of appearance.
func valuesOf(samples []*sample, traits traitsOf, name string) []string {
	return distinct(samples, func(s *sample) string { return traits(s)[name] })
}

func distinct(samples []*sample, value func(*sample) string) []string {
	var values []string
	for _, group := range lists.GroupBy(samples, value) {
		if v := value(group[0]); v != "" {
			values = append(values, v)
		}
	}
	return values
}

func (s *sample) setParam(name, value string) {
	if value != "" {
		s.params, s.moved = maps.Clone(s.params), true
		s.params[name] = param.Text(value)
	}
}

func doubt(samples []*sample, code, format string, args ...any) {
	d := record.Doubt{Code: code, Message: fmt.Sprintf(format, args...)}
	for _, s := range samples {
		s.Doubts = append(slices.Clip(s.Doubts), d)
	}
}

// matchDefaultSizes makes one workload of those whose sizes only follow the MTU of each input and target.
func matchDefaultSizes(samples []*sample) {
	size := func(s *sample) string { return s.params["size"].String() }
	following := slices.DeleteFunc(slices.Clone(samples), func(s *sample) bool { return !s.Tool.SizeFollowsMTU })
	for _, group := range lists.GroupBy(following, func(s *sample) string {
		others := maps.Clone(s.params)
		delete(others, "size")
		return s.kind + " " + others.String()
	}) {
		places := lists.GroupBy(group, func(s *sample) string {
			return fmt.Sprint(s.input, " ", setupOf(s)[output.Target])
		})
		sizes := distinct(group, size)
		if len(sizes) < 2 || slices.ContainsFunc(places, func(p []*sample) bool { return len(distinct(p, size)) > 1 }) {
			continue
		}
		doubt(group, "size-differs", "the datagrams differ in size (%s), as the tool's default follows the MTU, and "+
			"smaller ones cost more for each byte; give -l to compare at one size", lists.FirstFew(sizes))
		for _, s := range group {
			s.setParam("size", "mtu")
		}
	}
}
