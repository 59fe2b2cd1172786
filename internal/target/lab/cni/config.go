// Package cni reads a CNI configuration with per-node placeholders, and runs its
// plugins through libcni. The caller makes the namespaces and enters them.
package cni

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/containernetworking/cni/libcni"

	"tare/internal/spell"
)

// A Template is a configuration, of one plugin or a list, that may hold placeholders.
type Template struct{ name, text string }

// A Place is what a template may ask about where a pod is.
type Place struct {
	Node, Pod int
	PodRange  netip.Prefix
	Uplink    string
	MTU       int
}

func (p Place) placeholders() map[string]string {
	return map[string]string{
		"NODE": strconv.Itoa(p.Node), "POD": strconv.Itoa(p.Pod), "POD_RANGE": p.PodRange.String(),
		"UPLINK": p.Uplink, "MTU": strconv.Itoa(p.MTU),
	}
}

// Read reads a template, and checks that it gives a configuration.
func Read(path string) (Template, error) {
	const most = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return Template{}, fmt.Errorf("read CNI configuration: %w", err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, most+1))
	if err != nil {
		return Template{}, fmt.Errorf("read CNI configuration: %w", err)
	}
	if len(text) > most {
		return Template{}, fmt.Errorf("%s: over 1 MiB, so hardly a CNI configuration", path)
	}
	t := Template{path, strings.TrimPrefix(string(text), "\ufeff")}
	_, err = t.fill(Place{Node: 1, Pod: 1, PodRange: netip.MustParsePrefix("192.0.2.0/24"), Uplink: "eth0", MTU: 1500})
	return t, err
}

var placeholder = regexp.MustCompile(`\$\{(\w*)\}`)

func (t Template) fill(p Place) (*libcni.NetworkConfigList, error) {
	values := p.placeholders()
	var mistakes []error
	var filled strings.Builder
	number := 0
	for line := range strings.Lines(t.text) {
		number++
		filled.WriteString(placeholder.ReplaceAllStringFunc(line, func(found string) string {
			name := placeholder.FindStringSubmatch(found)[1]
			if _, known := values[name]; !known {
				mistakes = append(mistakes, fmt.Errorf("%s:%d: %w", t.name, number, spell.Unknown("placeholder", name, slices.Sorted(maps.Keys(values)))))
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
