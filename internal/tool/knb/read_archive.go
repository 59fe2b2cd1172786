package knb

import (
	"errors"
	"regexp"
	"strings"

	"tare/internal/text"
	"tare/internal/tool/output"
	"tare/internal/vocab"
)

var (
	memberPattern  = regexp.MustCompile(`^knb-client-(tcp|udp)-p2([ps])-[^.]*\.(bw|log)$`)
	versionPattern = regexp.MustCompile(`(?m)^VERSION="?([\w.]+)`)
)

// An Archive gathers the members of a .knbdata file.
type Archive struct{ report *report }

// NewArchive returns an archive with no members.
func NewArchive() Archive { return Archive{newReport("archive")} }

// ReadMember takes one file of the archive, and passes over those that hold no result.
func (a Archive) ReadMember(name, content string) error {
	content = text.Escape(content)
	if name == "env" {
		a.report.version = output.Capture(versionPattern, content)
	}
	m := memberPattern.FindStringSubmatch(name)
	if m == nil {
		return nil
	}
	test := testKey{vocab.Pod, m[1] + "-stream"}
	if m[2] == "s" {
		test.path = vocab.Service
	}
	if m[3] == "log" {
		a.report.logs[test] = content
		return nil
	}
	if _, again := a.report.bandwidth[test]; again {
		return errors.New("an archive of several knb runs; unpack it and give each run's own archive")
	}
	a.report.bandwidth[test] = strings.TrimSpace(content)
	return nil
}

// AddTo gives the results, once every member has been read. Another program's archive gives none.
func (a Archive) AddTo(out *output.Results) {
	if len(a.report.bandwidth) > 0 {
		out.Tool = Format.Name
		a.report.addTo(out)
	}
}
