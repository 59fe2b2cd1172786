package workload

import (
	"context"
	"slices"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
)

// The parameters that every kind takes.
var (
	Name     = param.String(record.NameParam, "stands for the workload in reports and in --require").Public()
	Duration = param.Duration("duration", "the measured part of each trial; by default as short as the subjects allow",
		time.Millisecond, time.Hour).About(param.Timing)
	Warmup = param.Duration("warmup", "the load before it, which is not counted", 0, time.Hour).About(param.Timing)
)

// GivenSlice returns the slice that the user set, with 0 for what was left to the plan.
func GivenSlice(v param.Values) probe.Slice {
	return probe.Slice{Warmup: Warmup.Of(v), Duration: Duration.Of(v)}
}

// Builtin names the engine or server that is part of tare, where a real program can take its place.
const Builtin = "builtin"

// An Engine is one way to make a kind's load: a built-in probe or a reference
// tool. Load is the kind's parameters, which all its engines take.
type Engine[Load any] struct {
	Name string
	// Describe refuses what the engine cannot do, and adds to the kind's description what it needs.
	Describe func(Load, *Description) error
	Start    func(context.Context, Site, Load) (Instance, error)
}

// Engines are those that the parameter "engine" chooses from. The first is the default.
type Engines[Load any] []Engine[Load]

// Key returns the parameter, which the kind lists among its own.
func (engines Engines[Load]) Key() param.Key[string] {
	var names []string
	for _, e := range engines {
		names = append(names, e.Name)
	}
	return param.Choice("engine", "what makes the load", names...).Default(names[0]).About(param.Engine)
}

// Kind fills in a kind's Describe and Start. describe gives the part of the
// description that is the same for every engine.
func (engines Engines[Load]) Kind(
	kind Kind, read func(param.Values) Load, describe func(Load) (Description, error),
) Kind {
	chosen := func(v param.Values) Engine[Load] {
		name := engines.Key().Of(v)
		return engines[slices.IndexFunc(engines, func(e Engine[Load]) bool { return e.Name == name })]
	}
	kind.Describe = func(v param.Values) (Description, error) {
		load := read(v)
		description, err := describe(load)
		if err == nil {
			err = chosen(v).Describe(load, &description)
		}
		return description, err
	}
	kind.Start = func(ctx context.Context, site Site, v param.Values) (Instance, error) {
		return chosen(v).Start(ctx, site, read(v))
	}
	return kind
}
