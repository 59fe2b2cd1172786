package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
)

// This file saves the composed suite with the run, and makes a plan of one that was saved.

// noteSuite must see the entries before anything is added to them.
func (b *builder) noteSuite() {
	b.plan.Suite = record.Suite{Calibration: b.calibrating}
	for _, f := range b.root.fields {
		if f.key == "profiles" || f.key == "on-clusters" {
			continue
		}
		value := f.value
		if f.key == "subjects" || f.key == "workloads" {
			asObject := func(n *node) *node { return asEntry(n, new(mistakes)) } // Mistakes are reported later.
			value = &node{shape: list, items: lists.Map(value.each(), asObject)}
		}
		b.plan.Suite.Settings = append(b.plan.Suite.Settings, record.Setting{
			Key: f.key, Value: json.RawMessage(value.asJSON(nil)), Implied: f.value.implied, Dir: f.value.dir,
		})
	}
}

// LoadLike makes the plan of a saved run, with the flags laid over it. The files that
// the run holds are written into scratch, a folder that must outlive the plan.
func LoadLike(catalogue Catalogue, saved *record.Run, in Input, scratch string) (*Plan, error) {
	suite := saved.Suite
	if suite == nil {
		var err error
		if suite, err = suiteOf(saved.Plan); err != nil {
			return nil, fmt.Errorf("%s: %w", saved.File, err)
		}
	}
	b := &builder{Catalogue: catalogue, calibrating: suite.Calibration, root: &node{at: saved.File, shape: object}}
	flags := flagsNode(in.Flags)
	replacesLoad := cmp.Or(flags.get("subjects"), flags.get("workloads")) != nil
	for _, s := range suite.Settings {
		isOutdated := replacesLoad && s.Implied && (s.Key == "title" || s.Key == "description") ||
			s.Key == "rounds" && flags.get("budget") != nil
		if flags.get(s.Key) == nil && !isOutdated {
			b.restore(s, saved.File)
		}
	}
	if suite.Image != "" && imageFlag(in.Flags) == nil && flags.get("subjects") == nil {
		in.Flags = append(slices.Clone(in.Flags), Flag{imageName, suite.Image})
		b.plan.Borrowed = append(b.plan.Borrowed, "image of the pods: "+suite.Image)
	}
	b.standInFor(suite.Files, scratch)
	b.noteBorrowed()
	if len(b.mistakes) > 0 {
		return nil, b.err()
	}
	overlay(b.root, flags)
	b.noteSuite()
	if b.calibrating {
		return b.buildCalibration(in)
	}
	return b.build(in)
}

func (b *builder) restore(s record.Setting, file string) {
	from := source{name: file + ": " + s.Key, dir: s.Dir, implied: s.Implied, flag: true}
	if len(s.Value) > int(maxSuiteSize) {
		b.addf(from.name, "larger than the limit of %v", maxSuiteSize)
	} else if value := from.parse(string(s.Value), &b.mistakes); value != nil {
		b.root.set(field{s.Key, from.name, value})
	}
}

// noteBorrowed lists each saved setting that can name something beyond tare: a program, a machine, a file or a secret.
func (b *builder) noteBorrowed() {
	note := func(what string, entry *node, decls []param.Decl) {
		var named []string
		for _, f := range entry.fields {
			if decl, known := param.Find(decls, f.key); known && decl.MayNameAnything() && f.key != record.NameParam {
				named = append(named, f.key+"="+f.value.asJSON(nil))
			}
		}
		if named != nil && filepath.Clean(entry.dir) != "." {
			what += " (relative to " + entry.dir + ")"
		}
		if named != nil {
			b.plan.Borrowed = append(b.plan.Borrowed, what+": "+strings.Join(named, ", "))
		}
	}
	for _, entry := range b.entries("subjects", "vxlan") {
		note("subject of the kind "+entry.get("kind").text, entry, b.optionsOf(entry))
	}
	for _, kind := range b.Subjects {
		if every := b.root.get(everySubjectName); every != nil {
			note("every subject", every, slices.Concat(kind.Options, CommonOptions()))
		}
	}
	for _, entry := range b.entries("workloads", "tcp-stream") {
		for _, kind := range b.Workloads {
			if strings.EqualFold(kind.Name, strings.TrimSpace(entry.get("kind").text)) {
				note("workload "+kind.Name, entry, kind.Params)
			}
		}
	}
	b.plan.Borrowed = lists.Distinct(b.plan.Borrowed)
}

// suiteOf writes out the plan of a run from before suites were saved. What was skipped then is left out.
func suiteOf(p record.Plan) (*record.Suite, error) {
	if slices.ContainsFunc(p.Workloads, func(w record.Workload) bool { return w.Variants != nil }) {
		return nil, errors.New("this calibration was saved without its suite; repeat it with `tare calibrate`")
	}
	suite := &record.Suite{}
	set := func(key, value string) {
		suite.Settings = append(suite.Settings, record.Setting{Key: key, Value: json.RawMessage(value)})
	}
	setList := func(key string, items []string) {
		if len(items) > 0 {
			set(key, "["+strings.Join(items, ",")+"]")
		}
	}
	entry := func(values param.Values, kind string, cells []record.Cell) string {
		values = maps.Collect(maps.All(values))
		values["kind"] = param.Text(kind)
		paths := lists.Distinct(lists.Map(cells, func(c record.Cell) string { return quote(string(c.Path)) }))
		if paths = lists.Filter(paths, func(path string) bool { return path != `""` }); len(paths) > 0 {
			values["paths"] = param.Literal("[" + strings.Join(paths, ",") + "]")
		}
		data, _ := json.Marshal(values) // They came from JSON.
		return string(data)
	}
	cells := slices.Concat(lists.Map(p.Workloads, func(w record.Workload) []record.Cell { return w.Cells })...)
	setList("subjects", lists.Map(p.Subjects, func(s record.Subject) string {
		options := maps.Collect(maps.All(s.Options))
		options["name"] = param.Text(s.Name)
		return entry(options, s.Kind, lists.Filter(cells, func(c record.Cell) bool { return c.Subject == s.Name }))
	}))
	setList("workloads",
		lists.Map(p.Workloads, func(w record.Workload) string { return entry(w.Params, w.Kind, w.Cells) }))
	setList("checks", lists.Map(p.Checks, quote))
	bySubject := lists.GroupBy(p.Expect, func(e record.Expectation) string { return e.Subject })
	set("expect", "{"+strings.Join(lists.Map(bySubject, func(own []record.Expectation) string {
		demands := lists.Map(own, func(e record.Expectation) string {
			return quote(e.Check) + ":" + quote(string(e.Status))
		})
		return quote(own[0].Subject) + ":{" + strings.Join(demands, ",") + "}"
	}), ",")+"}")
	plain := map[string]string{
		"title": p.Title, "description": p.Description, "baseline": p.Baseline, "rounds": strconv.Itoa(p.Rounds),
		"budget": p.Budget.Duration().String(), "margin": strconv.FormatFloat(p.Margin, 'f', -1, 64),
	}
	for _, key := range slices.Sorted(maps.Keys(plain)) {
		if !slices.Contains([]string{"", "0", "0s"}, plain[key]) {
			set(key, quote(plain[key]))
		}
	}
	for i := range suite.Settings { // It cannot be told what the user named, so what cannot run is skipped.
		suite.Settings[i].Implied = true
	}
	return suite, nil
}
