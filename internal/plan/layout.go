package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// The slice of a workload that asks for no longer one.
const (
	shortestDuration = 100 * time.Millisecond
	shortestWarmup   = 20 * time.Millisecond
)

// layOut decides where each workload runs, and so what each subject needs.
func (b *builder) layOut(paths []vocab.Path) {
	placed := map[*node]bool{}
	reasons := map[*node]string{}
	var kept []Workload
	for i, w := range b.plan.Workloads {
		from := b.workloads[i]
		for j := range b.plan.Subjects {
			if reason := b.place(&w, from, j, paths); reason != "" {
				reasons[from.entry] = reason
			}
		}
		if len(w.Cells) > 0 {
			b.setSlice(&w)
			kept, placed[from.entry] = append(kept, w), true
		}
	}
	for i, from := range b.workloads {
		if !placed[from.entry] && !from.entry.implied {
			b.addf(from.at, "%s can run on none of the subjects: %s", b.plan.Workloads[i].Kind, reasons[from.entry])
		}
	}
	b.plan.Workloads = kept
	if len(b.mistakes) == 0 {
		b.checkCoverage(paths)
		b.checkPorts()
		b.checkIdleTwins()
	}
}

// checkCoverage refuses a plan that leaves out something that the user named.
func (b *builder) checkCoverage(paths []vocab.Path) {
	var cells []record.Cell
	for _, w := range b.plan.Workloads {
		cells = append(cells, w.Cells...)
	}
	pathsApply := slices.ContainsFunc(cells, func(c record.Cell) bool {
		return c.Path != vocab.NoPath && !b.plan.Subject(c.Subject).Bare
	}) || slices.ContainsFunc(b.plan.Workloads, func(w Workload) bool { return w.Aims != nil })
	for i, s := range b.plan.Subjects {
		if s.Named && len(s.Needs.Capabilities) == 0 {
			b.addf(b.subjects[i].at, "nothing in this run can be measured on %s%s", s.Name, b.firstReason(s.Name))
		}
	}
	for i, item := range b.root.get("paths").each() {
		onPath := func(c record.Cell) bool { return c.Path == paths[i] }
		if i < len(paths) && !item.implied && pathsApply && !slices.ContainsFunc(cells, onPath) {
			b.addf(item.at, "nothing in this run can be measured on the path %s", paths[i])
		}
	}
	if len(b.mistakes) == 0 && len(b.plan.Workloads) == 0 && len(b.plan.Checks) == 0 {
		b.addf(b.root.at, "nothing in this suite can run here%s", b.firstReason(""))
	}
}

func (b *builder) firstReason(subject string) string {
	for _, skip := range b.plan.Skips {
		if subject == "" || skip.Subject == subject {
			return ": " + skip.Reason
		}
	}
	return ""
}

// obstacle says why something cannot run on a subject, or nothing. What the
// user named and did not allow is a mistake.
func (b *builder) obstacle(s Subject, needs target.Needs, permission target.Permission, entry *node) string {
	for _, c := range needs.Capabilities {
		if !slices.Contains(s.Description.Offers, c) {
			return fmt.Sprintf("the subject has no %s%s", c, c.Hint())
		}
	}
	if permission == "" || !s.Description.Remote || slices.Contains(b.plan.allowed, permission) {
		return ""
	}
	reason := fmt.Sprintf("it can affect others on a cluster or host, so it needs --allow %s", permission)
	if !entry.implied {
		b.addf(entry.at, "%s", reason)
	}
	return reason
}

// place adds the workload's cells on one subject, and returns a reason for what it skips.
func (b *builder) place(w *Workload, from origin, subject int, suitePaths []vocab.Path) (reason string) {
	s := &b.plan.Subjects[subject]
	skip := func(path vocab.Path, why string) {
		skipped := record.Skip{Subject: s.Name, Path: path, Workload: w.ID, Kind: w.Kind, Reason: why}
		b.plan.Skips = append(b.plan.Skips, skipped)
		reason = why
	}
	needs := w.Description.Needs
	if w.Description.Paths != nil {
		needs = needs.Plus(target.Needs{Capabilities: []target.Capability{target.HasNetwork}})
	}
	there, why := b.aim(w, from, *s)
	if why = cmp.Or(why, b.obstacle(*s, needs, w.Description.Allow, from.entry)); why != "" {
		skip(vocab.NoPath, why)
		return reason
	}
	if err := cmp.Or(checkMaxLoad(there, s.MaxLoad), checkClients(*w, *s)); err != nil {
		if w.Named && s.Named {
			b.addf(from.at, "%s on %s: %v", w.ID, s.Name, err)
		}
		skip(vocab.NoPath, err.Error())
		return reason
	}
	if needs.Image != "" && s.Needs.Image != "" && needs.Image != s.Needs.Image {
		b.addf(from.at, "the workloads of one run share their pods, so they cannot have the images %s and %s",
			s.Needs.Image, needs.Image)
	}
	before := len(w.Cells)
	if w.Description.Paths == nil {
		w.addCells(s.Name, vocab.NoPath)
	}
	for _, path := range b.wantedPaths(*w, from, subject, suitePaths) {
		switch {
		case !slices.Contains(s.Description.Paths, Carrier(path)):
			skip(path, fmt.Sprintf("the subject has no path %s%s", path, s.Description.WhyNoPath[path]))
		case !slices.Contains(w.Description.Paths, path) && !s.Bare:
			skip(path, fmt.Sprintf("%s does not run on the path %s", w.Kind, path))
		default:
			w.addCells(s.Name, path)
			needs.Paths = append(needs.Paths, Carrier(path))
		}
	}
	if len(w.Cells) > before {
		s.Needs = s.Needs.Plus(needs)
	}
	return cmp.Or(reason, "its paths= and theirs have no path in common; give them one, such as pod")
}

// addCells adds the workload's cell on a subject and path, or one for each variant.
func (w *Workload) addCells(subject string, path vocab.Path) {
	if w.Variants == nil {
		w.Cells = append(w.Cells, record.Cell{Subject: subject, Path: path})
	}
	for _, variant := range w.Variants {
		w.Cells = append(w.Cells, record.Cell{Subject: subject, Path: path, Variant: variant.Name})
	}
}

// wantedPaths returns the paths on which to measure a workload on a subject,
// in their usual order.
func (b *builder) wantedPaths(w Workload, from origin, subject int, suitePaths []vocab.Path) []vocab.Path {
	s, own := &b.plan.Subjects[subject], b.subjects[subject]
	paths, source := suitePaths, b.root.get("paths")
	if from.paths != nil {
		paths, source = from.paths, from.entry.get("paths")
	}
	switch {
	case w.Description.Paths == nil:
		return nil
	case s.Bare:
		return []vocab.Path{vocab.Host}
	case len(w.Description.Paths) == 1:
		return w.Description.Paths
	case own.paths != nil && from.paths != nil:
		notOwn := func(p vocab.Path) bool { return !slices.Contains(own.paths, p) }
		paths = slices.DeleteFunc(slices.Clone(paths), notOwn)
	case own.paths != nil:
		paths, source = own.paths, own.entry.get("paths")
	case paths == nil && s.Description.Remote:
		paths = []vocab.Path{vocab.Pod, vocab.Service}
	case paths == nil:
		paths = []vocab.Path{vocab.Pod}
	}
	if source != nil && !source.implied {
		s.NamedPaths = append(s.NamedPaths, paths...)
	}
	// A subject's own host path is the baseline where there is no other, and shows what its nodes can do
	// where another subject has other nodes.
	wantsHost := (len(b.plan.Subjects) == 1 || b.plan.isApart(*s)) && !b.calibrating &&
		slices.Contains(w.Description.Paths, vocab.Host)
	return slices.DeleteFunc(vocab.Paths(), func(p vocab.Path) bool {
		return !slices.Contains(paths, p) && (p != vocab.Host || !wantsHost)
	})
}

// setSlice gives every subject the same slice: the longest that any asks for.
func (b *builder) setSlice(w *Workload) {
	duration := max(w.Description.Least.Duration, shortestDuration)
	warmup := max(w.Description.Least.Warmup, shortestWarmup)
	var roundTrip time.Duration
	for _, c := range w.Cells {
		description := b.plan.Subject(c.Subject).Description
		if c.Path != vocab.NoPath || description.Remote {
			duration, warmup = max(duration, description.Duration), max(warmup, description.Warmup)
		}
		if c.Path != vocab.NoPath && c.Path != vocab.SameNode {
			roundTrip = max(roundTrip, description.RoundTrip)
		}
	}
	forPath := w.Description.AtRoundTrip(roundTrip).Good
	duration = max(duration, forPath.Duration)
	if given, ok := workload.Duration.Lookup(w.Params); ok {
		duration, warmup = given, max(w.Description.Least.Warmup, min(warmup, max(given/5, shortestWarmup)))
	}
	warmup = max(warmup, forPath.Warmup)
	if given, ok := workload.Warmup.Lookup(w.Params); ok {
		warmup = given
	}
	if w.Description.Untimed == 0 {
		w.Duration, w.Warmup = unit.SecondsOf(duration), unit.SecondsOf(warmup)
	}
}
