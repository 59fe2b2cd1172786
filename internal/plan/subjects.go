package plan

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/workload"
)

// entries returns the subjects or workloads as objects that have a kind.
func (b *builder) entries(section, example string) []*node {
	var found []*node
	for _, item := range b.root.get(section).each() {
		entry := asEntry(item, &b.mistakes)
		if kind := entry.get("kind"); kind == nil || kind.text == "" {
			b.addf(item.at, "kind is missing: want an entry such as {kind: %s}", example)
			continue
		}
		found = append(found, entry)
	}
	return found
}

func (b *builder) readSubjects() {
	if len(b.root.get("subjects").each()) == 0 {
		b.addf(b.root.at, "no subjects: list some under subjects, or give --subject or --context")
	}
	entries := b.entries("subjects", "vxlan")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = nameOf(entry, entries)
	}
	b.applyImage(entries)
	b.applyEverySubject(entries, names)
	for i, entry := range entries {
		if names[i] == "" || strings.ContainsFunc(names[i], unicode.IsControl) {
			b.addf(entry.at, "name %q: want printable text", names[i])
		}
		for _, c := range b.combinations(entry, names[i]) {
			if slices.Contains(b.names, c.name) {
				b.addf(entry.at, "duplicate subject name %q: give each a name of its own, as in NAME=%s",
					c.name, entry.get("kind").text)
			}
			b.names = append(b.names, c.name)
			b.readSubject(c.entry, c.name, c.sweep)
		}
	}
}

// applyImage gives --image to each cluster that names no image of its own.
func (b *builder) applyImage(entries []*node) {
	if b.image == nil {
		return
	}
	applied := false
	for _, entry := range entries {
		if isCluster(entry) && entry.get(imageName) == nil {
			entry.set(field{imageName, b.image.at, b.image})
			applied = true
		}
	}
	if !applied {
		b.addf(b.image.at, "no subject takes it: it is for clusters, such as those of --context, that have no image=")
	}
}

func isCluster(entry *node) bool {
	kind := entry.get("kind")
	return kind != nil && strings.EqualFold(kind.text, "kubernetes")
}

// nameOf returns a subject's own name or else its kind, with its options where
// another subject has the same kind.
func nameOf(entry *node, all []*node) string {
	if name := entry.get("name"); name != nil {
		return name.text
	}
	kind := strings.ToLower(entry.get("kind").text)
	if !slices.ContainsFunc(all, func(other *node) bool {
		return other != entry && other.get("name") == nil && strings.EqualFold(other.get("kind").text, kind)
	}) {
		return kind
	}
	options := param.Values{}
	for _, f := range entry.fields {
		if f.key != "kind" && f.value.shape == scalar {
			options[f.key] = param.Text(f.value.text)
		}
		// Messages repeat the name, and a URL may be refused for the secret in it.
		if url := workload.SubjectURLKey.Decl(); f.key == url.Name {
			if _, err := url.Parse(f.value.text); err != nil {
				options[f.key] = param.Text("...")
			}
		}
	}
	return strings.TrimSuffix(kind+","+options.String(), ",")
}

func (b *builder) readSubject(entry *node, name string, sweep record.Sweep) {
	kindName := func(k target.Kind) string { return k.Name }
	kind, ok := pick(entry.get("kind"), "subject kind", b.Subjects, kindName, &b.mistakes)
	if !ok {
		return
	}
	paths := b.readPaths(entry.get("paths"))
	decls := slices.Concat(kind.Options, CommonOptions())
	b.notePrivate(entry, decls)
	b.noteFiles(entry, decls)
	options, ok := readSingle(entry, decls, []string{"name", "kind", "paths"}, &b.mistakes)
	if !ok {
		return
	}
	description, err := kind.Describe(options)
	if err != nil {
		b.add(entry.at, err)
		return
	}
	maxLoad := target.MaxLoad.Of(options)
	if maxLoad > 0 {
		description.Note = strings.TrimPrefix(description.Note+"; network load capped at "+maxLoad.String(), "; ")
		description.Rated.Link = maxLoad
	}
	rated := record.Rating{
		Link:      cmp.Or(ratedLinkKey.Of(options), description.Rated.Link),
		IOPS:      cmp.Or(unit.Rate(ratedIOPSKey.Of(options)), description.Rated.IOPS),
		Bandwidth: cmp.Or(ratedBandwidthKey.Of(options), description.Rated.Bandwidth),
	}
	b.subjects = append(b.subjects, origin{at: entry.at, paths: paths, entry: entry})
	b.plan.Subjects = append(b.plan.Subjects, Subject{
		Subject: record.Subject{
			Name: name, Kind: kind.Name, Options: options, Meanings: param.MeaningsOf(decls, options), MaxLoad: maxLoad,
			Bare: description.Bare, Lab: !description.Remote, Cluster: description.Cluster,
			Note: description.Note, Rated: rated, Sweep: sweep, SwitchedBy: options[switchKey.Name()].String(),
		},
		Provider: kind, Description: description, Named: !entry.implied, Switch: b.readSwitch(entry, options),
	})
}

// LoadSubjects makes a plan of just the subjects that the flags name, or of
// the lab where they name none.
func LoadSubjects(catalogue Catalogue, flags []Flag) (*Plan, error) {
	b := &builder{Catalogue: catalogue, root: flagsNode(flags), image: imageFlag(flags)}
	if b.root.get("subjects") == nil {
		b.root = flagsNode([]Flag{{"subject", catalogue.Subjects[0].Name}})
	}
	b.readSubjects()
	return &b.plan, b.err()
}
