package lab

import (
	"net/netip"

	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
)

var protocol = new(rpc.Protocol)

// The operations of an init process.
var (
	// opBuild comes first, and once.
	opBuild = rpc.NewOp[spec, layout](protocol, "build")
	// opStartAgent follows the agent's descriptors, which go by initClient.fdSocket.
	opStartAgent = rpc.NewOp[stackName, rpc.None](protocol, "start-agent")
	// opWatchPath notes the counters of a path, and opReadPath says how they have moved.
	opWatchPath = rpc.NewOp[vocab.Path, rpc.None](protocol, "watch-path")
	opReadPath  = rpc.NewOp[target.Traffic, target.PathReport](protocol, "read-path")
)

// A stackName names a network namespace of the lab.
type stackName string

const (
	clientNode   stackName = "node-a"
	serverNode   stackName = "node-b"
	clientPod    stackName = "client pod"
	serverPod    stackName = "server pod"
	neighbourPod stackName = "neighbour pod" // on the client's node
)

// A layout is what the init process tells of the lab that it built.
type layout struct {
	Paths map[vocab.Path]pair
	// Nodes holds the client's and the server's node, with their addresses on the wire.
	Nodes      [2]endpoint
	Encryption string
	Card       record.Card
	// CPUs are the client's and the server's.
	CPUs [2]int
	// Cgroup is the folder of the pods' cgroup, where they have one.
	Cgroup string
	// Volume is the folder on the disk under test, if there is one.
	Volume string
	// NoVolume says why an implied subject goes without its disk.
	NoVolume string
}

// A pair is the client and the server of one path.
type pair struct {
	Client, Server endpoint
	Dial           netip.Addr
	InFlight       unit.Size
	// MoreClients are the client pods beyond the first.
	MoreClients []endpoint
}

// An endpoint is an address of a stack, on which an agent runs.
type endpoint struct {
	Stack, Node stackName
	Addr        netip.Addr
}
