package plan

import (
	"maps"
	"slices"
	"strings"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/workload"
)

// calibration is the suite of `tare calibrate`. Each workload runs with its
// built-in probe beside each other engine that its kind has.
const calibration = `
title: The built-in probes beside the reference tools
subjects: [{kind: host, dir: /var/tmp}]
paths: [pod]
budget: 5m
workloads:
  - tcp-rr
  - tcp-stream
  - tcp-stream,streams=4
  - udp-stream,size=64B
  - http,server=nginx
  - dns
  - disk
  - disk,depth=128
  - disk,pattern=read,block=1MiB,depth=16
`

// LoadCalibration plans each built-in probe beside each of its reference tools.
// The plan has one live subject, so that all share a path and a core, and its
// record has one subject for each engine.
func LoadCalibration(catalogue Catalogue, in Input) (*Plan, error) {
	b := &builder{Catalogue: catalogue, calibrating: true}
	b.root = source{name: "calibrate", implied: true}.parse([]byte(calibration), &b.mistakes)
	usual := b.entries("workloads", "tcp-rr")
	// The baseline is an engine, and those are not known yet.
	var baseline string
	in.Flags = slices.DeleteFunc(slices.Clone(in.Flags), func(f Flag) bool {
		if f.Name == "baseline" {
			baseline = f.Value
		}
		return f.Name == "baseline"
	})
	b.compose(in)
	if subjects := b.root.get("subjects").each(); len(subjects) > 1 {
		b.addf(subjects[1].at, "calibrate compares engines on one subject; give one --subject or --context")
	}
	b.sweepPeers(usual)
	if _, err := b.build(in); err != nil {
		return nil, err
	}
	if b.pairUp(); baseline != "" {
		b.plan.Record.Baseline = oneOf("--baseline", "engine", baseline, b.plan.Engines, &b.mistakes)
	}
	if len(b.mistakes) > 0 {
		return nil, b.err()
	}
	return &b.plan, nil
}

// sweepPeers makes each workload a sweep over its kind's reference tools. A
// kind that was given alone stands for its usual entries.
func (b *builder) sweepPeers(usual []*node) {
	var entries []*node
	for _, entry := range b.entries("workloads", "tcp-rr") {
		same := slices.DeleteFunc(slices.Clone(usual), func(u *node) bool {
			return !strings.EqualFold(u.get("kind").text, entry.get("kind").text)
		})
		if entry.implied || len(entry.fields) > 1 || len(same) == 0 {
			same = []*node{entry}
		}
		for _, e := range same {
			own := *e
			own.at, own.implied, own.fields = entry.at, entry.implied, slices.Clone(e.fields)
			b.addPeers(&own)
			entries = append(entries, &own)
		}
	}
	b.root.get("workloads").items = entries
}

func (b *builder) addPeers(entry *node) {
	i := slices.IndexFunc(b.Workloads, func(k workload.Kind) bool { return strings.EqualFold(k.Name, entry.get("kind").text) })
	if i < 0 {
		return // Reading the workloads will say so.
	}
	engine, _ := param.Find(b.Workloads[i].Params, record.EngineParam)
	switch given := entry.get(record.EngineParam); {
	case !slices.Contains(engine.Choices, record.Builtin):
		b.addf(entry.at, "%s has no reference tool to be calibrated against", b.Workloads[i].Name)
	case given == nil:
		peers := &node{at: entry.at, shape: list}
		for _, name := range engine.Choices {
			if name != record.Builtin {
				peers.items = append(peers.items, &node{at: entry.at, text: name})
			}
		}
		entry.set(field{record.EngineParam, entry.at, peers})
	case slices.ContainsFunc(given.each(), func(n *node) bool { return strings.EqualFold(n.text, record.Builtin) }):
		b.addf(entry.at, "engine names the reference tool: the built-in probe always runs beside it")
	}
}

// pairUp turns each workload of a reference tool into a pair: the tool and the
// built-in probe, with the tool's slice.
func (b *builder) pairUp() {
	p := &b.plan
	asPeer := strings.NewReplacer(record.EngineParam+"=", record.PeerParam+"=").Replace
	p.Record.Workloads, p.Record.Subjects = nil, nil
	for i := range p.Workloads {
		w := &p.Workloads[i]
		w.Peer, w.ID, w.Params = w.Params[record.EngineParam].String(), asPeer(w.ID), maps.Clone(w.Params)
		delete(w.Params, record.EngineParam)
		w.Params[record.PeerParam] = param.Text(w.Peer)
		w.Named = false // A tool that is missing is skipped.
		var cells []record.Cell
		for _, c := range w.Cells {
			cells = append(cells, record.Cell{Subject: w.Peer, Path: c.Path}, record.Cell{Subject: record.Builtin, Path: c.Path})
		}
		w.Cells = cells
		if !slices.Contains(p.Engines, w.Peer) {
			p.Engines = append(p.Engines, w.Peer)
		}
		p.Record.Workloads = append(p.Record.Workloads, w.Workload)
	}
	p.Engines = append(p.Engines, record.Builtin)
	for _, engine := range p.Engines {
		s := p.Subjects[0].Subject
		s.Name = engine
		p.Record.Subjects = append(p.Record.Subjects, s)
	}
	for i := range p.Skips {
		p.Skips[i].Subject, p.Skips[i].Workload = "", asPeer(p.Skips[i].Workload)
	}
}
