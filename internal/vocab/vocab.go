// Package vocab holds the words that the run file and the JSON summary share:
// paths, directions, statuses and the like. Their spelling is a contract.
// Units are in package unit.
package vocab

// A Path is how a client reaches its server.
type Path string

// The paths. Disk, compute and API workloads have NoPath.
const (
	NoPath   Path = ""
	Host     Path = "host"
	Pod      Path = "pod"
	Service  Path = "service"
	NodePort Path = "nodeport"
	Proxy    Path = "proxy"
	SameNode Path = "same-node"
)

// Paths lists the paths in the order in which reports show them.
func Paths() []Path { return []Path{Host, Pod, Service, NodePort, Proxy, SameNode} }

// A Direction says which way a metric improves.
type Direction string

// The directions.
const (
	Higher Direction = "higher"
	Lower  Direction = "lower"
)

// A Status is the answer of a check.
type Status string

// The answers.
const (
	Yes     Status = "yes"
	No      Status = "no"
	Unknown Status = "unknown"
)

// A Stop is why a run ended.
type Stop string

// The reasons to end.
const (
	StopPrecise     Stop = "precision"
	StopBudget      Stop = "budget"
	StopRounds      Stop = "rounds"
	StopInterrupted Stop = "interrupted"
	StopFailed      Stop = "failed"
	// StopEveryNode ends a run in which every node has had its turns.
	StopEveryNode Stop = "every-node"
	// StopKilled is given to a run whose file has no end.
	StopKilled Stop = "killed"
)

// A Resource is the part of a set-up that a workload loads.
type Resource string

// The resources.
const (
	Network      Resource = "network"
	Storage      Resource = "storage"
	Compute      Resource = "compute"
	ControlPlane Resource = "control-plane"
	// AnyResource is that of a user's own program, which may load them all.
	AnyResource Resource = "any"
)

// A Feature is something that a subject may lack without being faulty. A check
// that proves none looks for a fault.
type Feature string

// Encryption is that of the traffic between nodes.
const Encryption Feature = "encryption"

// A Role is what an endpoint or its node does in a trial.
type Role string

// The roles. An endpoint that has no peer, as of a disk, is a Client.
const (
	Client Role = "client"
	Server Role = "server"
)

// Other returns the role of the partner.
func (r Role) Other() Role {
	if r == Client {
		return Server
	}
	return Client
}
