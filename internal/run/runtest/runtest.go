// Package runtest has a fake kind of subject, fake workloads and a fake check,
// for testing the run loop and the command line in one process. All that they
// do is sleep, so under testing/synctest a run takes no real time.
package runtest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/plan"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
)

// A Step is something that a run asks of a fake.
type Step string

// The steps.
const (
	Open          Step = "open"
	Group         Step = "group"
	Occupy        Step = "occupy"
	Renew         Step = "renew"
	Check         Step = "check"
	Start         Step = "start"
	Trial         Step = "trial"
	CloseInstance Step = "close-instance"
	Close         Step = "close"
	Program       Step = "program"
	Hold          Step = "hold"
	Settle        Step = "settle"
)

// An Event is one step. Fields that do not apply are empty.
type Event struct {
	// Held is what a Hold asked for.
	Held    int
	Step    Step
	Subject string
	Path    vocab.Path
	// Detail is the agent of a Renew, the node of an Occupy, and the engine of a Start or a Trial.
	Detail string
	// Count is how often the same has happened, this time included.
	Count int
}

// A World holds the fakes of one test. Its zero value is one in which all works.
type World struct {
	// Before, if set, is called at each step, which fails with its error. It may block.
	Before func(context.Context, Event) error
	// After, if set, may change the outcome of each trial.
	After func(Event, *workload.Outcome)
	// RoundTrips holds those of the subjects that have one, by name.
	RoundTrips map[string]time.Duration
	// Speed, if set, gives a factor for the rate of each trial.
	Speed func(subject string, path vocab.Path, client, server string) float64
	// Zones holds those of the nodes, by name.
	Zones map[string]string
	// Kernel, if set, is the one that all nodes share.
	Kernel string

	mu      sync.Mutex
	state   string
	counts  map[Event]int
	history map[string][]record.Event
	events  []Event
	agents  []*fakeAgent
}

// Steps returns, in order, the events of these steps.
func (w *World) Steps(steps ...Step) []Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.events), func(e Event) bool { return !slices.Contains(steps, e.Step) })
}

// RunProgram stands in for a switch. Its event has the last word as its Subject, which is then the state.
func (w *World) RunProgram(ctx context.Context, words []string) error {
	state := words[len(words)-1]
	_, err := w.step(ctx, Event{Step: Program, Subject: state})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.state = state
	return err
}

// sysctls has one that follows the state, and one that does not.
func (w *World) sysctls() []record.Sysctl {
	w.mu.Lock()
	defer w.mu.Unlock()
	return []record.Sysctl{{Name: "vm.fixed", Value: "1"}, {Name: "vm.state", Value: w.state}}
}

func (w *World) step(ctx context.Context, e Event) (Event, error) {
	w.mu.Lock()
	if w.counts == nil {
		w.counts = map[Event]int{}
	}
	w.counts[e]++
	e.Count = w.counts[e]
	w.events = append(w.events, e)
	w.mu.Unlock()
	if w.Before == nil {
		return e, nil
	}
	return e, w.Before(ctx, e)
}

// The counts that each trial saves.
const (
	// WorkerCount numbers the worker of the trial's first client.
	WorkerCount record.Counter = "worker"
	// ClientsCount is how many clients the trial was given.
	ClientsCount record.Counter = "clients"
)

var (
	engineKey   = param.Choice("engine", "", "builtin", "tool").Default("builtin").About(param.Engine)
	programKey  = param.String("program", "a program that the servers need; only the one called present is installed")
	pacedKey    = param.Switch("paced", "claims to keep to any max-load")
	portsKey    = param.Int("ports", "held on the server", 0, 100)
	inFlightKey = param.Int("in-flight", "requests of its closed loop", 1, 1000)
	streamKey   = param.Switch("stream", "is a stream that shows bursts")
	volumeKey   = param.Switch("volume", "needs a volume and a lone endpoint beside its path")
)

// Catalogue has the subject kinds "fake" and "remote", the workload "load" and
// the check "sound". A load's rate is its subject's speed=, times two with engine=tool.
func (w *World) Catalogue() plan.Catalogue {
	load := workload.Kind{
		Name: "load", Params: param.List(engineKey, programKey, pacedKey, portsKey, inFlightKey, streamKey, volumeKey),
		Describe: describeLoad, Start: w.startLoad,
	}
	sound := workload.Check{
		Name: "sound", Needs: target.Needs{Capabilities: []target.Capability{target.HasNetwork}},
		Run: func(ctx context.Context, site workload.Site) ([]record.Check, error) {
			_, err := w.step(ctx, Event{Step: Check, Subject: site.Subject.(*subject).Name})
			return []record.Check{{Check: "sound", Status: vocab.Yes}}, err
		},
	}
	return plan.Catalogue{
		Subjects:  []target.Kind{w.kind("fake", false), w.kind("remote", true)},
		Workloads: []workload.Kind{load},
		Checks:    []workload.Check{sound},
	}
}

func describeLoad(v param.Values) (workload.Description, error) {
	p := workload.Description{
		Metrics: []record.Metric{record.Rate.Metric().AsPrimary(), record.CPUProcess.Metric().In(unit.SecondsPerOp)},
		Paths:   vocab.Paths(), ServerPorts: portsKey.Of(v), InFlight: inFlightKey.Of(v),
	}
	if streamKey.Of(v) {
		p.Metrics[0].Role, p.FillsPath, p.ShowsBursts = record.DataRate, true, true
	}
	if name, ok := programKey.Lookup(v); ok {
		p.Needs.Programs = []target.Program{{Name: name, Package: name + "-package", Only: vocab.Server}}
	}
	if pacedKey.Of(v) {
		p.KeepsTo = func(unit.BitRate) error { return nil }
	}
	if volumeKey.Of(v) {
		p.Needs.Capabilities = []target.Capability{target.HasStorage, target.HasCompute}
	}
	return p, nil
}

type instance struct {
	world  *World
	site   workload.Site
	engine string
}

func (i instance) step(ctx context.Context, step Step) (Event, error) {
	subject := i.site.Subject.(*subject)
	return i.world.step(ctx, Event{Step: step, Subject: subject.Name, Path: i.site.Path, Detail: i.engine})
}

func (w *World) startLoad(ctx context.Context, site workload.Site, v param.Values) (workload.Instance, error) {
	if volumeKey.Of(v) && (site.Volume == nil || site.Endpoint == nil || site.Group == nil) {
		return nil, fmt.Errorf("the site lacks what was asked for: %+v", site)
	}
	i := instance{w, site, engineKey.Of(v)}
	_, err := i.step(ctx, Start)
	return i, err
}

func (i instance) Trial(ctx context.Context, slice probe.Slice) (o workload.Outcome, err error) {
	event, err := i.step(ctx, Trial)
	if err != nil {
		return o, err
	}
	select {
	case <-time.After(slice.Total()):
	case <-ctx.Done():
		return o, context.Cause(ctx)
	}
	// A small, fixed pattern stands for noise.
	rate := float64(speedKey.Of(i.site.Subject.(*subject).Options)) * (1 + float64(event.Count%3-1)/1000)
	if i.engine == "tool" {
		rate *= 2
	}
	if group := i.site.Group; i.world.Speed != nil {
		rate *= i.world.Speed(event.Subject, event.Path, group.Client().Node, group.Server().Node)
	}
	o.Set(record.Rate, rate)
	o.Set(record.CPUProcess, 1/rate)
	o.Count(WorkerCount, i.world.workerOf(i.site.Group.Client()))
	o.Count(ClientsCount, int64(len(i.site.Group.Clients)))
	o.Work, o.Traffic = rate*slice.Total().Seconds(), target.Traffic{Sent: 1000}
	if i.world.After != nil {
		i.world.After(event, &o)
	}
	return o, nil
}

func (i instance) Close(ctx context.Context) error {
	_, err := i.step(ctx, CloseInstance)
	return err
}
