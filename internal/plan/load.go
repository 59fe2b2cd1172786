package plan

import (
	"cmp"
	"errors"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/spell"
	"tare/internal/target"
	"tare/internal/text"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Input is all that the user said about what to measure.
type Input struct {
	// Suite is a file or a built-in name; empty is the default suite.
	Suite string
	// Flags holds, in the order typed, those that stand for suite keys.
	Flags   []Flag
	Profile string
	Allow   []string
}

// A builder holds what is known so far of a plan.
type builder struct {
	Catalogue
	mistakes
	plan Plan
	root *node
	// subjects and workloads match those of the plan.
	subjects, workloads []origin
	// names holds every subject's name, even of one with a mistake in it.
	names []string
	// image is the flag of that name, or nil.
	image *node
	// sharedURL is the workloads' whole URL, where that is for the subjects that have none of their own.
	sharedURL param.Value
	// calibrating marks a plan that compares engines, and not subjects or paths.
	calibrating bool
	standIns    standIns
}

// An origin is what the entry of a subject or workload says beside its settings.
type origin struct {
	at string
	// paths, if set, replace the suite's for this entry.
	paths []vocab.Path
	// entry tells apart the entries of the workloads, which a sweep multiplies.
	entry *node
}

// Load makes the plan. Its error holds every mistake, one a line.
func Load(catalogue Catalogue, in Input) (*Plan, error) {
	b := &builder{Catalogue: catalogue}
	if b.root = b.open(in.Suite); b.root == nil {
		return nil, b.err()
	}
	b.compose(in)
	return b.build(in)
}

// build makes the plan from the composed suite.
func (b *builder) build(in Input) (*Plan, error) {
	if b.image = imageFlag(in.Flags); b.image != nil {
		b.plan.Suite.Image = b.image.text
	}
	for _, word := range in.Allow {
		permission := oneOf("--allow", "permission", word, target.Permissions(), &b.mistakes)
		b.plan.allowed = append(b.plan.allowed, permission)
	}
	b.readSubjects()
	b.spreadOverNodes()
	b.readWorkloads()
	b.checkURLs()
	b.readSettings()
	paths := b.readPaths(b.root.get("paths"))
	b.readChecks()
	b.checkStates()
	if len(b.mistakes) == 0 {
		b.layOut(paths)
	}
	b.readRequirements()
	if len(b.mistakes) > 0 {
		return nil, b.err()
	}
	b.watchNodes()
	b.planProfiles()
	b.finish()
	return &b.plan, nil
}

// open returns the top of a suite, or nil.
func (b *builder) open(name string) *node {
	name = cmp.Or(name, Default)
	from := source{name: name, implied: true}
	document, builtin := Builtin(name)
	if !builtin {
		var err error
		document, err = text.ReadFile(name, maxSuiteSize)
		if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(name, "./") {
			err = spell.Unknown("suite", name, Builtins())
		}
		if err != nil {
			b.add("", err)
			return nil
		}
		from = source{name: name, dir: filepath.Dir(name)}
	}
	root := from.parse(document, &b.mistakes)
	if root != nil && root.shape != object {
		b.addf(root.at, "want a suite: keys such as subjects and workloads")
		return nil
	}
	return root
}

// compose lays over the suite, in this order, what it says for clusters, the
// chosen profile, what that says for clusters, and the flags.
func (b *builder) compose(in Input) {
	flags := flagsNode(in.Flags)
	if in.Suite == "" && !b.calibrating && cmp.Or(flags.get("subjects"), flags.get("workloads")) != nil {
		// The default suite's title would no longer be true.
		b.root.fields = slices.DeleteFunc(b.root.fields, func(f field) bool { return f.key == "title" })
	}
	layers := []*node{b.root}
	if in.Profile != "" {
		layers = append(layers, b.profile(in.Profile))
	}
	for _, profile := range b.fieldsOf(b.root.get("profiles")) {
		b.checkLayer(profile.value)
	}
	b.checkLayer(b.root.get("on-clusters"))
	onClusters := slices.ContainsFunc(cmp.Or(flags.get("subjects"), b.root.get("subjects")).each(), func(n *node) bool {
		return isCluster(asEntry(n, new(mistakes)))
	})
	top := *b.root
	for _, layer := range layers {
		overlay(&top, layer)
		if onClusters {
			overlay(&top, layer.get("on-clusters"))
		}
	}
	overlay(&top, flags)
	b.root = &top
	b.noteSuite()
}

func overlay(to, layer *node) {
	if layer != nil {
		for _, f := range layer.fields {
			to.set(f)
		}
	}
}

func (b *builder) profile(name string) *node {
	var names []string
	for _, f := range b.fieldsOf(b.root.get("profiles")) {
		if strings.EqualFold(f.key, name) {
			return f.value
		}
		names = append(names, f.key)
	}
	b.add("--profile", spell.Unknown("profile", name, names))
	return nil
}

// checkLayer finds misspelt keys even in a layer that this run does not use.
func (b *builder) checkLayer(layer *node) {
	if b.fieldsOf(layer) != nil {
		readAxes(layer, Settings(), sections, false, &b.mistakes)
		b.everySubject(layer)
	}
}

// fieldsOf returns the fields of what must be an object, if it is there.
func (b *builder) fieldsOf(n *node) []field {
	if n == nil {
		return nil
	}
	if n.shape != object {
		b.addf(n.at, "want keys and values")
	}
	return n.fields
}

func (b *builder) readSettings() {
	values, _ := readSingle(b.root, Settings(), sections, &b.mistakes)
	r := &b.plan.Record
	r.Title, r.Description = titleKey.Of(values), strings.TrimSpace(descriptionKey.Of(values))
	r.Budget, r.Rounds = unit.SecondsOf(budgetKey.Of(values)), roundsKey.Of(values)
	r.Precision, r.Margin, r.Explain = precisionKey.Of(values), marginKey.Of(values), explainKey.Of(values)
	r.PrecisionGiven = len(b.root.get(precisionName).each()) > 0
	if baselineKey.Of(values) != "" {
		r.Baseline = b.readBaseline(b.root.get("baseline"))
	}
	seed, fixed := seedKey.Lookup(values)
	if !fixed {
		seed = 1 + rand.Uint64N(1e9)
	}
	b.plan.Seed = seed
}

// readBaseline returns the subject that n names, or in a calibration the engine.
func (b *builder) readBaseline(n *node) string {
	what, names := "subject", b.names
	if b.calibrating {
		what, names = "engine", nil
		for _, w := range b.plan.Workloads {
			for _, variant := range w.Variants {
				names = append(names, variant.Name)
			}
		}
		names = slices.Compact(slices.Sorted(slices.Values(names)))
	}
	if slices.Contains(names, n.text) {
		return n.text
	}
	if first, found := lists.Find(b.plan.Subjects, func(s Subject) bool { return s.Sweep.Of == n.text }); found {
		return first.Name
	}
	return oneOf(n.at, what, n.text, names, &b.mistakes)
}

// oneOf returns the choice that word names, in any letter case.
func oneOf[T ~string](at, what, word string, choices []T, m *mistakes) T {
	names := make([]string, len(choices))
	for i, choice := range choices {
		names[i] = string(choice)
		if strings.EqualFold(names[i], strings.TrimSpace(word)) {
			return choice
		}
	}
	m.add(at, spell.Unknown(what, word, names))
	return ""
}

// pick returns the element of kinds that n names.
func pick[K any](n *node, what string, kinds []K, name func(K) string, m *mistakes) (K, bool) {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = name(kind)
	}
	if found := oneOf(n.at, what, n.text, names, m); found != "" {
		return kinds[slices.Index(names, found)], true
	}
	var none K
	return none, false
}

func (b *builder) readPaths(n *node) []vocab.Path {
	var paths []vocab.Path
	for _, item := range n.each() {
		if path := oneOf(item.at, "path", item.text, vocab.Paths(), &b.mistakes); !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (b *builder) finish() {
	p := &b.plan
	for _, s := range p.Subjects {
		p.Record.Subjects = append(p.Record.Subjects, s.Subject)
	}
	for _, w := range p.Workloads {
		p.Record.Workloads = append(p.Record.Workloads, w.Workload)
	}
	for _, c := range p.Checks {
		p.Record.Checks = append(p.Record.Checks, c.Name)
	}
	if p.budgetGiven = p.Record.Budget > 0; !p.budgetGiven && p.Record.Rounds == 0 {
		p.Record.Budget = defaultBudget(p.RoundTime())
	}
}
