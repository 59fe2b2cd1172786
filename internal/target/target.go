// Package target is the seam between workloads and the things that they run
// on. A kind of subject says which capabilities it offers, a workload says
// which it needs, and neither knows the other. It holds no implementation.
package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// A Kind is one kind of subject, such as vxlan or kubernetes.
type Kind struct {
	Name    string
	Summary string
	Options []param.Decl
	// Describe checks how the options combine and says what such a subject
	// offers. It touches nothing live.
	Describe func(options param.Values) (Description, error)
	// Preview looks at a remote subject without changing it. It is nil in the lab.
	Preview func(context.Context, Request) (Preview, error)
	// Open sets the subject up with all that the request needs, and leaves
	// nothing behind when it fails. Subjects open side by side. The context
	// bounds only the set-up.
	Open func(context.Context, Request) (Subject, error)
	// Doctor finds out what works and how to mend what does not. It may be nil.
	Doctor func(context.Context, Request) []Finding
	// Clean removes what killed runs left, spares live ones, and returns a
	// line on each thing that it removed or spared. It may be nil.
	Clean func(context.Context, Request) ([]string, error)
}

// A Capability is one of the interfaces that a Subject may implement.
type Capability string

// The capabilities, worded to follow "it has no".
const (
	HasNetwork    Capability = "network path"      // Network
	HasCompute    Capability = "agent"             // Compute
	HasStorage    Capability = "volume"            // Storage
	HasNodes      Capability = "view of its nodes" // Nodes
	HasAttach     Capability = "CNI plugin"        // Attacher
	HasKubernetes Capability = "Kubernetes API"    // cluster.Access
)

// Hint says, to follow "it has no ...", how a subject gets the capability.
func (c Capability) Hint() string {
	return map[Capability]string{
		HasNetwork:    " (give it server=)",
		HasStorage:    " (give it dir= or disk=)",
		HasAttach:     " (only the kind cni has)",
		HasKubernetes: " (name a cluster with --context)",
	}[c]
}

// A Description is what can be said of a subject before it exists.
type Description struct {
	Offers []Capability
	// Paths are those it has. Proxy is never listed: it rides on Pod.
	Paths []vocab.Path
	// WhyNoPath may say, to follow "the subject has no path ...", why it lacks one.
	WhyNoPath map[vocab.Path]string
	// Bare subjects have no pods and are always measured on the host path.
	Bare bool
	// Remote subjects are someone's real machines: they need consent and --allow.
	Remote bool
	// Duration and Warmup are the shortest honest slice of network load. A
	// run takes the longest that any of its subjects asks for.
	Duration, Warmup time.Duration
	// RoundTrip is what the options add to that between the nodes.
	RoundTrip time.Duration
	// HasBurst is set where the options give the link burst credit. Any remote subject may have it.
	HasBurst bool
	// Cluster is as in record.Subject.
	Cluster string
	// NodeChoice holds the options that choose a remote subject's nodes. Subjects
	// of one Cluster with the same choice get the same nodes.
	NodeChoice string
	// Note must be shown with the subject, such as "user-space WireGuard".
	Note string
	// Rated holds limits that follow from the options, such as a shaped link.
	Rated record.Rating
	// Crowd is what exists on its cluster during its trials alone.
	Crowd Crowd
	// Allow is what a remote subject with these options needs.
	Allow Permission
}

// Needs is what workloads and checks ask of a subject.
type Needs struct {
	Capabilities []Capability
	// Paths are filled in from the plan; a workload leaves them out.
	Paths []vocab.Path
	// Volume is the free space wanted, with HasStorage.
	Volume unit.Size
	// Shared is the part of Volume that lies in the one file that disk workloads share.
	Shared unit.Size
	// Capture asks, with HasNodes, for agents that may read the uplink's packets.
	Capture bool
	// Profile asks for a Profiler.
	Profile bool
	// NodePorts is how many ports the path nodeport must forward to each server. The plan fills it in.
	NodePorts int
	// Crowds asks for a Crowder. The plan sets it where any subject of the cluster has a Crowd.
	Crowds bool
	// Clients is the most that load one server together. More than one asks for a FanIn.
	Clients int
	// Programs must be installed beside the agents.
	Programs []Program
	// Image is a container image that the workload must run in.
	Image string
}

// A Program is an outside program and the Debian package that has it.
type Program struct {
	Name, Package string
	// Only names the one role that needs it; empty is both.
	Only vocab.Role
}

// Has reports whether a capability is needed.
func (n Needs) Has(c Capability) bool { return slices.Contains(n.Capabilities, c) }

// Plus returns what both ask for. Their volumes add up, and the shared file counts once.
func (n Needs) Plus(other Needs) Needs {
	n.Capabilities = union(n.Capabilities, other.Capabilities)
	n.Paths = union(n.Paths, other.Paths)
	n.Programs = union(n.Programs, other.Programs)
	n.Volume += other.Volume - min(n.Shared, other.Shared)
	n.Shared, n.Clients = max(n.Shared, other.Shared), max(n.Clients, other.Clients)
	n.Capture, n.Profile = n.Capture || other.Capture, n.Profile || other.Profile
	n.Crowds, n.NodePorts = n.Crowds || other.Crowds, max(n.NodePorts, other.NodePorts)
	if n.Image == "" {
		n.Image = other.Image
	}
	return n
}

func union[T comparable](a, b []T) []T {
	a = slices.Clone(a)
	for _, v := range b {
		if !slices.Contains(a, v) {
			a = append(a, v)
		}
	}
	return a
}

// A Request asks for one subject.
type Request struct {
	Name    string
	Options param.Values
	Needs   Needs
	// Implied is set where a built-in suite, and not the user, asked for the
	// subject. It may then open without a volume that it cannot have.
	Implied bool
	// MayCreate lets Doctor set the subject up for a moment, where it would otherwise only ask.
	MayCreate bool
	// Run is the run's id: eight lower-case letters and digits.
	Run string
	// Index is the subject's place in the plan. With Run it makes unique names.
	Index int
	// Lifetime is a generous bound on how long the subject will be needed.
	Lifetime time.Duration
	// Agent, Kubeconfig and Namespace are the flags of those names.
	Agent, Kubeconfig, Namespace string
	// Log shows one line of progress to the user.
	Log func(line string)
}

// A Preview tells the user what opening a subject would do.
type Preview struct {
	// Notice has lines on the nodes, what else runs there, and the volumes.
	Notice []string
	// Manifests are the objects that would be created, as YAML.
	Manifests string
	// Groups is as in a Roster.
	Groups [][]string
	// SetUp is about how long it takes to open and close the subject, or to occupy one of its Groups.
	SetUp time.Duration
}

// A Finding is one thing that Doctor tried.
type Finding struct {
	Name   string       `json:"name"`
	Status vocab.Status `json:"status"`
	Detail string       `json:"detail,omitempty"`
	Remedy string       `json:"remedy,omitempty"`
	// Essential findings must be Yes for anything to run.
	Essential bool `json:"essential,omitempty"`
}

type markedError struct {
	error
	mark error
}

func (e markedError) Is(target error) bool { return target == e.mark }
func (e markedError) Unwrap() error        { return e.error }

// Unsupported reports that this machine or cluster lacks something, in an
// error that is errors.ErrUnsupported. What a user named then fails the run,
// and what was only implied is skipped with this reason.
func Unsupported(format string, args ...any) error {
	return markedError{fmt.Errorf(format, args...), errors.ErrUnsupported}
}

// ErrAbort is in an error after which no further trial may run.
var ErrAbort = errors.New("run aborted")

// Abort makes an error that ends the whole run, as a node under pressure must.
func Abort(format string, args ...any) error {
	return markedError{fmt.Errorf(format, args...), ErrAbort}
}
