package plan

import (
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

const (
	engineParam = "engine"
	// peerParam stands in a calibration where engine would, and names the reference tool.
	peerParam = "peer"
)

// LoadCalibration plans each built-in probe beside each of its reference tools,
// as two variants of one workload on one subject.
func LoadCalibration(catalogue Catalogue, in Input) (*Plan, error) {
	b := &builder{Catalogue: catalogue, calibrating: true}
	b.root = source{name: "calibrate", implied: true}.parse(calibration, &b.mistakes)
	b.compose(in)
	return b.buildCalibration(in)
}

func (b *builder) buildCalibration(in Input) (*Plan, error) {
	usual := (&builder{root: source{implied: true}.parse(calibration, &b.mistakes)}).entries("workloads", "tcp-rr")
	if subjects := b.root.get("subjects").each(); len(subjects) > 1 {
		b.addf(subjects[1].at, "calibrate compares engines on one subject; give one --subject or --context")
	}
	b.sweepPeers(usual)
	return b.build(in)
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
	name := entry.get("kind").text
	i := slices.IndexFunc(b.Workloads, func(k workload.Kind) bool { return strings.EqualFold(k.Name, name) })
	if i < 0 {
		return // Reading the workloads will say so.
	}
	engine, _ := param.Find(b.Workloads[i].Params, engineParam)
	switch given := entry.get(engineParam); {
	case !slices.Contains(engine.Choices, workload.Builtin):
		b.addf(entry.at, "%s has no reference tool to be calibrated against", b.Workloads[i].Name)
	case given == nil:
		peers := &node{at: entry.at, shape: list}
		for _, name := range engine.Choices {
			if name != workload.Builtin {
				peers.items = append(peers.items, &node{at: entry.at, text: name})
			}
		}
		entry.set(field{engineParam, entry.at, peers})
	case slices.ContainsFunc(given.each(), func(n *node) bool { return strings.EqualFold(n.text, workload.Builtin) }):
		b.addf(entry.at, "engine names the reference tool: the built-in probe always runs beside it")
	}
}

// besideBuiltin makes a workload of a reference tool run the built-in probe too.
// Both take the tool's slice and needs.
func besideBuiltin(w *Workload) {
	peer := w.Params[engineParam]
	w.Params[peerParam], w.Meanings[peerParam] = peer, param.Meaning{About: param.Engine}
	delete(w.Params, engineParam)
	delete(w.Meanings, engineParam)
	for _, engine := range []param.Value{peer, param.Text(workload.Builtin)} {
		variant := record.Variant{Name: engine.String(), Params: param.Values{engineParam: engine}}
		w.Variants = append(w.Variants, variant)
	}
	w.Named = false // A tool that is missing is skipped.
}
