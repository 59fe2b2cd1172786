// Package cni reads a CNI configuration with per-node placeholders, and runs its
// plugins through libcni. The caller makes the namespaces and enters them.
package cni

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/containernetworking/cni/libcni"

	"tare/internal/spell"
	"tare/internal/text"
	"tare/internal/unit"
)

// A Template is a configuration, of one plugin or a list, that may hold placeholders.
type Template struct{ name, text string }

// Placeholders are the values that a template is filled in with for one pod.
type Placeholders struct {
	Node, Pod int
	PodRange  netip.Prefix
	Uplink    string
	MTU       int
}

func (p Placeholders) byName() map[string]string {
	return map[string]string{
		"NODE": strconv.Itoa(p.Node), "POD": strconv.Itoa(p.Pod), "POD_RANGE": p.PodRange.String(),
		"UPLINK": p.Uplink, "MTU": strconv.Itoa(p.MTU),
	}
}

// Read reads a template, and checks that it gives a configuration.
func Read(path string) (Template, error) {
	content, err := text.ReadFile(path, unit.MiB)
	if err != nil {
		return Template{}, fmt.Errorf("read CNI configuration: %w", err)
	}
	t := Template{path, content}
	_, err = t.fill(Placeholders{
		Node: 1, Pod: 1, PodRange: netip.MustParsePrefix("192.0.2.0/24"), Uplink: "eth0", MTU: 1500,
	})
	return t, err
}

var placeholder = regexp.MustCompile(`\$\{(\w*)\}`)

func (t Template) fill(p Placeholders) (*libcni.NetworkConfigList, error) {
	values := p.byName()
	var mistakes []error
	var filled strings.Builder
	number := 0
	for line := range strings.Lines(t.text) {
		number++
		filled.WriteString(placeholder.ReplaceAllStringFunc(line, func(found string) string {
			name := placeholder.FindStringSubmatch(found)[1]
			if _, known := values[name]; !known {
				unknown := spell.Unknown("placeholder", name, slices.Sorted(maps.Keys(values)))
				mistakes = append(mistakes, fmt.Errorf("%s:%d: %w", t.name, number, unknown))
			}
			return values[name]
		}))
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	list, err := parse([]byte(filled.String()))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", t.name, 1+strings.Count(filled.String()[:syntax.Offset], "\n"), syntax)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.name, err)
	}
	return list, nil
}

// parse takes a list of plugins, or one plugin as a list of its own.
func parse(data []byte) (*libcni.NetworkConfigList, error) {
	var top struct {
		Name       string            `json:"name"`
		CNIVersion string            `json:"cniVersion"`
		Type       string            `json:"type,omitempty"`
		Plugins    []json.RawMessage `json:"plugins"`
	}
	if err := json.Unmarshal(data, &top); err != nil {
		return nil, err
	}
	switch {
	case top.Name == "":
		return nil, errors.New(`the network needs a "name"`)
	case len(top.Plugins) > 0:
		return libcni.NetworkConfFromBytes(data)
	case top.Type == "":
		return nil, errors.New(`want a list of "plugins", or one plugin's "type"`)
	}
	top.Type, top.Plugins = "", []json.RawMessage{data}
	list, err := json.Marshal(top)
	if err != nil {
		return nil, err
	}
	return libcni.NetworkConfFromBytes(list)
}
