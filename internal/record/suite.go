package record

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"tare/internal/unit"
)

// A Suite is what the user asked for, once the profile and the flags are laid over it. It is enough to repeat the run.
type Suite struct {
	Settings []Setting `json:"settings"`
	// Image and Namespace are the flags of those names.
	Image     string `json:"image,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Allow is what was allowed. It is never taken over, but the command that goes on has to name it.
	Allow []string `json:"allow,omitempty"`
	// Calibration is set where it is that of `tare calibrate`.
	Calibration bool        `json:"calibration,omitempty"`
	Files       []SuiteFile `json:"files,omitempty"`
}

// A Setting is one key at the top of a suite.
type Setting struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
	// Implied is set where it came from a built-in suite, so that what cannot run is skipped.
	Implied bool `json:"implied,omitempty"`
	// Dir is the folder that its file names are relative to.
	Dir string `json:"dir,omitempty"`
}

// A SuiteFile is a file that a setting names.
type SuiteFile struct {
	Path string `json:"path"`
	// Text is its content without comments. It is absent where that may hold a secret, and Withheld then says why.
	Text     string `json:"text,omitempty"`
	Withheld string `json:"withheld,omitempty"`
	// Size and Modified tell whether a file that was withheld is still the same.
	Size     unit.Size `json:"size,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
}

// A Resumption is a later sitting of a run, whose clock goes on from where it had stopped.
type Resumption struct {
	Started time.Time `json:"started"`
	Command []string  `json:"command,omitempty"`
	// Trials counts those that it took over.
	Trials int `json:"trials"`
}

// ResumedBy returns the header of a later sitting that takes over so many trials. It stays that of the same run.
func (h Header) ResumedBy(later Header, trials int) Header {
	later.Resumed = append(slices.Clone(h.Resumed), Resumption{later.Started, later.Command, trials})
	later.ID, later.Started, later.Command = h.ID, h.Started, h.Command
	later.Private, later.Labels = merged(h.Private, later.Private), merged(h.Labels, later.Labels)
	return later
}

func merged[V any](old, newer map[string]V) map[string]V {
	all := maps.Collect(maps.All(old))
	maps.Copy(all, newer)
	return all
}
