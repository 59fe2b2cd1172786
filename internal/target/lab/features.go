package lab

import (
	"errors"
	"fmt"
	"time"

	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/vocab"
)

// A feature is a few options that belong together.
type feature struct {
	keys []param.Decl
	// only is the one kind that takes them. Where it is empty every kind does,
	// so that an invalid combination gets its reason and not "unknown key".
	only kind
	// describe refuses what makes no sense, and adds to the description. It may be nil.
	describe func(spec, *target.Description) error
}

var features = []feature{
	{keys: param.List(configKey, binKey, pluginTimeoutKey), only: cniKind, describe: describeCNI},
	{keys: param.List(mtuKey, podMTUKey), describe: describeMTU},
	{keys: param.List(linkKey, burstKey, delayKey, lossKey, offloadKey, subnetKey), describe: describeWire},
	{keys: param.List(filterKey), describe: describeFilter},
	{keys: param.List(balancerKey, servicesKey, shortcutKey), describe: describeServices},
	{keys: param.List(encryptKey), describe: describeEncryption},
	{keys: param.List(dirKey, diskKey), describe: describeStorage},
	{keys: param.List(cpuKey, congestionKey, target.SSBD)},
}

func optionsOf(k kind) []param.Decl {
	var decls []param.Decl
	for _, f := range features {
		if f.only == "" || f.only == k {
			decls = append(decls, f.keys...)
		}
	}
	return decls
}

func (s spec) describe() (target.Description, error) {
	p := target.Description{
		Offers:   []target.Capability{target.HasNetwork, target.HasCompute, target.HasNodes},
		Paths:    []vocab.Path{vocab.Host, vocab.Pod, vocab.Service, vocab.SameNode},
		Duration: 100 * time.Millisecond, Warmup: 20 * time.Millisecond,
	}
	if s.is(hostKind) {
		p.Bare, p.Paths = true, []vocab.Path{vocab.Host}
	}
	var refusals []error
	for _, f := range features {
		if f.describe != nil && (f.only == "" || f.only == s.Kind) {
			refusals = append(refusals, f.describe(s, &p))
		}
	}
	return p, errors.Join(refusals...)
}

// refuse says why an option, as it was given, does not go with the rest.
func (s spec) refuse(key param.Declared, reason string, args ...any) error {
	name := key.Decl().Name
	return fmt.Errorf("%s with %s=%s: %s", s.Kind, name, s.Options[name], fmt.Sprintf(reason, args...))
}

func addNote(p *target.Description, note string) {
	if p.Note != "" {
		p.Note += "; "
	}
	p.Note += note
}
