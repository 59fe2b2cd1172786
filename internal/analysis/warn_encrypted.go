package analysis

import (
	"slices"

	"tare/internal/summary"
	"tare/internal/vocab"
)

// warnEncryptedBaseline finds host paths that are encrypted, and that pods are compared with.
func warnEncryptedBaseline(d *data) []summary.Warning {
	var baselines []*subject
	for _, x := range d.series {
		for _, c := range x.comparisons() {
			if x.path != vocab.Host && c.against.path == vocab.Host && !slices.Contains(baselines, c.against.subject) {
				baselines = append(baselines, c.against.subject)
			}
		}
	}
	var found []summary.Warning
	for _, s := range baselines {
		if evidence := d.hostEncryption(s); evidence != "" {
			scope := s.scope()
			scope.Path = vocab.Host
			found = append(found, warning("encrypted-baseline", scope,
				"%s, so a change against that path leaves out what encryption costs; "+
					"to see it, compare with a set-up that has encryption off", evidence))
		}
	}
	return found
}

// hostEncryption says what shows that a subject's host path is encrypted, if
// anything does. What a check saw counts for more than a setting.
func (d *data) hostEncryption(s *subject) string {
	var seen []vocab.Status
	for side, run := range d.runs() {
		for _, c := range run.Checks {
			if side == s.side && c.Subject == s.Name && c.Proves == vocab.Encryption {
				seen = append(seen, c.OnHost)
			}
		}
	}
	if slices.Contains(seen, vocab.Yes) {
		return "a check found the host path encrypted"
	}
	for _, e := range s.environments {
		if e.Network != nil && e.Network.HostEncryption != "" && !slices.Contains(seen, vocab.No) {
			return "the CNI is set to encrypt the host path too, with " + e.Network.HostEncryption
		}
	}
	return ""
}
