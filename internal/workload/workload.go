// Package workload is the contract between the loads and checks, which are in
// the packages below it, and the code that plans and runs them. A workload
// reaches a subject only through the capabilities of package target.
package workload

import (
	"context"
	"slices"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Kind is one kind of load.
type Kind struct {
	Name    string
	Summary string
	// Noun stands for the kind in sentences, as "TCP" does in "TCP throughput"; empty is its name.
	Noun string
	// Params leaves out Name, Duration and Warmup, which every kind takes.
	Params []param.Decl
	// Expand, if set, sees each combination as the user gave it, before any
	// default is filled in, and returns those that it stands for. It serves a
	// default that depends on another parameter, and a file that holds several loads.
	Expand func(given param.Values) ([]param.Values, error)
	// Describe checks how the parameters combine and says what such a
	// workload measures and needs. It touches nothing live. A combination that
	// it refuses with target.Unsupported is skipped when it comes from a sweep.
	Describe func(param.Values) (Description, error)
	// Start readies the workload in one cell, before any load: it starts
	// servers and lays out files. The context bounds only that. It returns a
	// target.Unsupported error where the workload cannot run there. After a
	// failed trial, and to restart a real server, the instance is closed and Start is called again.
	Start func(context.Context, Site, param.Values) (Instance, error)
}

// A Description is what can be said of a workload before it runs.
type Description struct {
	Metrics []record.Metric
	// Needs decide what its Site holds. A workload that has Paths needs
	// target.HasNetwork without saying so.
	Needs target.Needs
	// MayNeed are programs that only some of its cells use, and look for when they start.
	MayNeed []target.Program
	// Paths are those it can run on, and nil for a workload that has none. One
	// that lists a single path always runs on that one.
	Paths []vocab.Path
	// Loads is the resource that it measures, where that does not follow from Paths and Needs.
	Loads vocab.Resource
	// KeepsTo is asked before a workload that has Paths may run under a subject's
	// max-load. It returns nil if the workload stays within that cap, by pacing
	// itself to Site.MaxLoad or by sending less anyway, and otherwise the reason
	// why not. A workload that leaves KeepsTo out never runs under a cap.
	KeepsTo func(maxLoad unit.BitRate) error
	// ServerPorts is how many ports its server holds between trials. It
	// is 0 for a built-in server, which takes a port for one trial at a time. See PortsOn.
	ServerPorts int
	// SendsUDP is set where the load is datagrams to the subject's ports, which a firewall may bar though TCP passes.
	SendsUDP bool
	// KeepsServer spares that server from being restarted now and then, where it may hold state or need to warm up.
	KeepsServer bool
	// ClusterServes is set where a Kubernetes subject has the server already, so that none is started.
	ClusterServes bool
	// Sends is set where the load goes to a server that is not tare's, and tells the user what goes where.
	// Such a workload has no Paths, and yet must say what it KeepsTo.
	Sends string
	// Runs is the user's program that each trial runs on tare's own machine. Untimed leaves out its time.
	Runs []string
	// Allow is what it needs on a remote subject.
	Allow target.Permission
	// Least is the shortest slice that gives a valid result. The subjects may ask for a longer one.
	Least probe.Slice
	// FillsPath marks load that runs at speed only once TCP has opened its window.
	FillsPath bool
	// HasBackground is set where a second load runs beside it, which a key about param.Background asks for.
	HasBackground bool
	// IsCoarse marks a tool that counts whole requests or has no warm-up, and so needs a far longer slice to be right.
	IsCoarse bool
	// InFlight is how many requests a closed loop keeps under way, where its slice must fit their latency.
	InFlight int
	// ShowsBursts is set where it loads a link or a disk to the full, and gives a timeline of that.
	ShowsBursts bool
	// Untimed, if set, is how long a trial is expected to take where it does a
	// fixed amount of work and ignores the slice.
	Untimed time.Duration
	// Prepares is about how long Start takes, where that is seconds.
	Prepares time.Duration
	// Overhead is how long a trial idles beside its slice, as some tools do.
	Overhead time.Duration
	// Timeout bounds a trial beyond its slice; 0 is 30 seconds.
	Timeout time.Duration
	// Sender, Concurrency and Paced are as in record.Workload.
	Sender      vocab.Role
	Concurrency int
	Paced       bool
}

// Resource returns what the workload measures.
func (p Description) Resource() vocab.Resource {
	switch {
	case p.Loads != "":
		return p.Loads
	case p.Paths != nil || p.Needs.Has(target.HasAttach):
		return vocab.Network
	case p.Needs.Has(target.HasStorage):
		return vocab.Storage
	case p.Needs.Has(target.HasKubernetes):
		return vocab.ControlPlane
	}
	return vocab.Compute
}

// PortsOn returns how many ports one of its cells holds on the server for the whole run.
func (p Description) PortsOn(subject target.Description, path vocab.Path) int {
	switch {
	case p.ClusterServes && slices.Contains(subject.Offers, target.HasKubernetes):
		return 0
	case path == vocab.Proxy:
		// The proxy has a port, and even a built-in server behind it needs one that does not change.
		return max(p.ServerPorts, 1) + 1
	}
	return p.ServerPorts
}

// WeighByRequests is for an engine whose trials give their Window. It marks the metrics that are means over requests.
func (p *Description) WeighByRequests() {
	p.Metrics = slices.Clone(p.Metrics)
	for i, m := range p.Metrics {
		isMeanLatency := m.Unit == unit.Second && m.Quantile == 0
		p.Metrics[i].PerRequest = isMeanLatency || m.Unit == unit.SecondsPerOp || m.Unit == unit.Ratio
	}
}

// PacesItself is the KeepsTo of a workload that slows down to any Site.MaxLoad.
func PacesItself(unit.BitRate) error { return nil }

// CannotPace returns the KeepsTo of a workload whose program cannot hold a rate.
func CannotPace(program string) func(unit.BitRate) error {
	return func(maxLoad unit.BitRate) error {
		return target.Unsupported("%s cannot keep to the subject's cap of %v; leave out the workload or max-load=",
			program, maxLoad)
	}
}

// DirectPaths are the paths of a workload that needs no proxy.
func DirectPaths() []vocab.Path {
	return []vocab.Path{vocab.Host, vocab.Pod, vocab.Service, vocab.NodePort, vocab.SameNode}
}

// SamePortPaths are the paths of a server that tells its client which port to dial. A node port has another number.
func SamePortPaths() []vocab.Path {
	return slices.DeleteFunc(DirectPaths(), func(p vocab.Path) bool { return p == vocab.NodePort })
}

// CPUMetrics describes CPU per unit of work, which is unit.SecondsPerByte or
// unit.SecondsPerOp. A trial sets cpu-process and its Work; cpu-system follows.
func CPUMetrics(per unit.Unit) []record.Metric {
	return []record.Metric{record.CPUProcess.Metric().In(per), record.CPUSystem.Metric().In(per)}
}

// An Instance is a workload that is ready in one cell.
type Instance interface {
	// Trial measures one slice on fresh connections, and leaves no load
	// running. With an error it may still return the tool's own output.
	Trial(context.Context, probe.Slice) (Outcome, error)
	Close(context.Context) error
}

// TrialFunc is an Instance that has nothing to close.
type TrialFunc func(context.Context, probe.Slice) (Outcome, error)

// Trial calls f.
func (f TrialFunc) Trial(ctx context.Context, s probe.Slice) (Outcome, error) { return f(ctx, s) }

// Close does nothing.
func (TrialFunc) Close(context.Context) error { return nil }

// A Check is a live yes-or-no test of a subject.
type Check struct {
	Name    string
	Summary string
	// Reports names the answers that it gives, where not just its own name.
	Reports []string
	// Needs decide what its Site holds. With target.HasNetwork that is the pod
	// path, or the host path of a bare subject.
	Needs target.Needs
	Allow target.Permission
	// Takes is about how long it runs on one subject.
	Takes time.Duration
	// Proves is the feature that a yes shows. Where it is empty, a no is a fault.
	Proves vocab.Feature
	// Fault says what such a no means, to follow the subject's name.
	Fault string
	// Run returns the answers, without their Subject. An error makes them unknown.
	// It paces itself to Site.MaxLoad, unless it sends only a few packets.
	Run func(context.Context, Site) ([]record.Check, error)
}

// Answers names the answers that the check gives.
func (c Check) Answers() []string {
	if c.Reports == nil {
		return []string{c.Name}
	}
	return c.Reports
}
