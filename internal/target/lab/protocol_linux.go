package lab

import (
	"net/netip"
	"time"

	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

var protocol = new(rpc.Protocol)

// The operations of a keeper.
var (
	// opBuild comes first, and once.
	opBuild = rpc.NewOp[spec, layout](protocol, "build")
	// opStartAgent follows the agent's descriptors, which go by the hatch.
	opStartAgent = rpc.NewOp[place, rpc.None](protocol, "start-agent")
	// opMark notes the counters of a path, and opTestify says how they have moved.
	opMark    = rpc.NewOp[vocab.Path, rpc.None](protocol, "mark")
	opTestify = rpc.NewOp[target.Traffic, testimony](protocol, "testify")
)

// A place is a namespace in which an agent can run.
type place string

const (
	clientNode   place = "node-a"
	serverNode   place = "node-b"
	clientPod    place = "client pod"
	serverPod    place = "server pod"
	neighbourPod place = "neighbour pod" // on the client's node
)

// A layout is what the keeper tells of the site that it built.
type layout struct {
	Paths map[vocab.Path]course
	// Nodes holds the client's and the server's node, with their addresses on the wire.
	Nodes      [2]end
	Encryption string
	// Cgroup is the folder of the pods' cgroup, where they have one.
	Cgroup string
	// Volume is the folder on the disk under test, if there is one.
	Volume string
	// NoVolume says why an implied subject goes without its disk.
	NoVolume string
}

// A course is where the traffic of one path starts and ends.
type course struct {
	Client, Server end
	Dial           netip.Addr
	InFlight       unit.Size
}

// An end is an address in its place.
type end struct {
	Place, Node place
	Addr        netip.Addr
}

type testimony struct {
	Proofs    []record.Proof
	TunnelCPU time.Duration
}
