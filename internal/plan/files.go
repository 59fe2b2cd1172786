package plan

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/workload"
)

// This file saves the files that a suite names with the run, and lets those copies stand in for them later.

// maxSavedFile is the most that a kind reads of any file that is saved.
const maxSavedFile = 2 * unit.MiB

// path returns the file that the node names, from the working folder.
func (n *node) path() string {
	if filepath.IsAbs(n.text) {
		return n.text
	}
	return filepath.Join(n.dir, n.text)
}

// noteFiles saves those that an entry names.
func (b *builder) noteFiles(entry *node, decls []param.Decl) {
	for _, decl := range lists.Filter(decls, func(d param.Decl) bool { return d.IsFile }) {
		for _, item := range entry.get(decl.Name).each() {
			file := record.SuiteFile{Path: item.path()}
			readable := b.standIns.of(file.Path)
			info, err := os.Stat(readable)
			isSaved := slices.ContainsFunc(b.plan.Suite.Files, func(f record.SuiteFile) bool {
				return f.Path == file.Path
			})
			if err != nil || !info.Mode().IsRegular() || isSaved {
				continue
			}
			if decl.Save == nil {
				file.Withheld = "such a file may hold a secret"
			} else if file.Text, err = decl.Save(readable); err != nil {
				file.Text, file.Withheld = "", err.Error()
				b.plan.Unsaved = append(b.plan.Unsaved, file)
			}
			if file.Withheld != "" {
				file.Size, file.Modified = unit.Size(info.Size()), info.ModTime().UTC()
			}
			b.plan.Suite.Files = append(b.plan.Suite.Files, file)
		}
	}
}

// standIns holds the path of the copy for each file that a run file has brought.
type standIns map[string]string

func (s standIns) of(path string) string {
	if standIn, has := s[path]; has {
		return standIn
	}
	return path
}

// standInFor writes out each saved file that a saved setting still names.
func (b *builder) standInFor(files []record.SuiteFile, scratch string) {
	b.standIns = standIns{}
	for i, file := range files {
		if file.Withheld != "" || !markSaved(b.root, file.Path) {
			continue
		}
		standIn := filepath.Join(scratch, strconv.Itoa(i)+"-"+filepath.Base(file.Path))
		if len(file.Text) > int(maxSavedFile) {
			b.addf(b.root.at, "its copy of %s is larger than the limit of %v", file.Path, maxSavedFile)
		} else if err := os.WriteFile(standIn, []byte(file.Text), 0o600); err != nil {
			b.add(b.root.at, err)
		}
		b.standIns[file.Path] = standIn
		b.plan.Borrowed = append(b.plan.Borrowed,
			fmt.Sprintf("its copy of %s:\n%s", file.Path, strings.TrimSpace(file.Text)))
	}
	b.Subjects = lists.Map(b.Subjects, b.standIns.forSubjects)
	b.Workloads = lists.Map(b.Workloads, b.standIns.forWorkloads)
}

// markSaved marks each node that names the file, and reports whether there is one.
func markSaved(n *node, path string) bool {
	n.isSaved = n.isSaved || n.shape == scalar && n.path() == path
	found := n.isSaved && n.path() == path
	for _, item := range slices.Concat(n.items, lists.Map(n.fields, func(f field) *node { return f.value })) {
		found = markSaved(item, path) || found
	}
	return found
}

// in returns the values with the copies in place of their files. The plan keeps
// the files' own paths, so that its run matches the saved one.
func (s standIns) in(values param.Values, decls []param.Decl) param.Values {
	values = maps.Clone(values)
	for _, decl := range decls {
		if value, given := values[decl.Name]; given && decl.Save != nil {
			values[decl.Name] = param.Text(s.of(value.String()))
		}
	}
	return values
}

func (s standIns) forSubjects(kind target.Kind) target.Kind {
	own := kind
	kind.Describe = func(v param.Values) (target.Description, error) { return own.Describe(s.in(v, own.Options)) }
	kind.Open = func(ctx context.Context, req target.Request) (target.Subject, error) {
		req.Options = s.in(req.Options, own.Options)
		return own.Open(ctx, req)
	}
	if own.Preview != nil {
		kind.Preview = func(ctx context.Context, req target.Request) (target.Preview, error) {
			req.Options = s.in(req.Options, own.Options)
			return own.Preview(ctx, req)
		}
	}
	return kind
}

func (s standIns) forWorkloads(kind workload.Kind) workload.Kind {
	own := kind
	kind.Describe = func(v param.Values) (workload.Description, error) { return own.Describe(s.in(v, own.Params)) }
	kind.Start = func(ctx context.Context, site workload.Site, v param.Values) (workload.Instance, error) {
		return own.Start(ctx, site, s.in(v, own.Params))
	}
	if own.Expand != nil {
		kind.Expand = func(given param.Values) ([]param.Values, error) {
			all, err := own.Expand(s.in(given, own.Params))
			for _, values := range all {
				for _, decl := range own.Params {
					if _, kept := values[decl.Name]; kept && decl.Save != nil {
						values[decl.Name] = given[decl.Name]
					}
				}
			}
			return all, err
		}
	}
	return kind
}
