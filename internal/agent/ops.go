package agent

import (
	"net/netip"
	"time"

	"tare/internal/agent/machine"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/compute"
	"tare/internal/agent/probe/disk"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/agent/probe/httpload"
	"tare/internal/agent/probe/outage"
	"tare/internal/agent/probe/packet"
	"tare/internal/agent/profile"
	"tare/internal/agent/rpc"
	"tare/internal/record"
)

// protocol collects the operations. Declare them in files that build on every
// system, and give each a line in server/handlers_linux.go.
var protocol = new(rpc.Protocol)

// Fingerprint identifies the operations and their types. The client and the agent must have the same one.
func Fingerprint() string { return protocol.Fingerprint() }

// The operations on the agent itself and its machine.
var (
	// Renew replaces every worker, and returns when the new ones are ready.
	Renew = rpc.NewOp[rpc.None, rpc.None](protocol, "renew")
	// Describe reads the facts of the machine.
	Describe = rpc.NewOp[rpc.None, record.Machine](protocol, "describe")
	// Sysctls reads all of the kernel's settings that are numbers.
	Sysctls = rpc.NewOp[rpc.None, []record.Sysctl](protocol, "sysctls")
	// DescribeRoute reads the facts of the route to a peer, and sends nothing.
	DescribeRoute = rpc.NewOp[machine.Route, record.Network](protocol, "describe-route")
	// Addresses lists the addresses of one interface that a peer could reach.
	Addresses = rpc.NewOp[string, []netip.Addr](protocol, "addresses")
	// Sample reads the machine's running totals and, given the measured address, those of the network.
	Sample = rpc.NewOp[netip.Addr, machine.Sample](protocol, "sample")
	// Profile samples the kernel's stacks until it is stopped. It is ready once it has taken its idle slice.
	Profile = rpc.NewJob[profile.Request, rpc.None, record.KernelProfile](protocol, "profile")
	// WatchFreezes returns, when it is stopped, for how long the agent or one of its workers was not running at all.
	WatchFreezes = rpc.NewJob[rpc.None, rpc.None, time.Duration](protocol, "watch-freezes")
	// ResolvConf returns the text of /etc/resolv.conf.
	ResolvConf = rpc.NewOp[rpc.None, string](protocol, "resolv-conf")
	// ProbeCPU returns the CPU time of the worker.
	ProbeCPU = rpc.NewOp[rpc.None, time.Duration](protocol, "probe-cpu")
	// StoreBypass returns the distinct values of Speculation_Store_Bypass among the worker's threads.
	StoreBypass = rpc.NewOp[rpc.None, []string](protocol, "store-bypass")
)

// The network probes. A server is ready with the port that it listens on. The
// clients are held operations, so that several can have a common start.
var (
	// ServeNetwork is the server of one trial, and ends with it.
	ServeNetwork = rpc.NewJob[probe.ServerRequest, uint16, probe.Tally](protocol, "serve-network")
	// ServeGroup is that of several clients, and is ready with a port for each.
	ServeGroup = rpc.NewJob[probe.GroupRequest, []uint16, []probe.Tally](protocol, "serve-group")
	// FillBackground sends a stream to DrainBackground. It is ready, with its round trip, once it is at speed.
	// Both run until they are stopped.
	FillBackground  = rpc.NewJob[probe.BackgroundRequest, time.Duration, rpc.None](protocol, "fill-background")
	DrainBackground = rpc.NewJob[probe.ServerRequest, uint16, probe.Drained](protocol, "drain-background")
	// RunNetwork is the client of one trial.
	RunNetwork = rpc.NewHeld[probe.ClientRequest, probe.Tally](protocol, "run-network")
	// ServeHTTP is the HTTP server, and runs until it is stopped.
	ServeHTTP = rpc.NewJob[httpload.ServerRequest, uint16, rpc.None](protocol, "serve-http")
	// RunHTTP is the HTTP client of one trial.
	RunHTTP = rpc.NewHeld[httpload.ClientRequest, ask.Tally](protocol, "run-http")
	// TryURL resolves the name of the user's own server, and sends it one request.
	TryURL = rpc.NewOp[httpload.Attempt, httpload.Answer](protocol, "try-url")
	// RunURL is the client of one trial against that server.
	RunURL = rpc.NewHeld[httpload.TargetRequest, ask.Tally](protocol, "run-url")
	// RunDNS is the DNS client of one trial.
	RunDNS = rpc.NewHeld[dnsload.Request, ask.Tally](protocol, "run-dns")
)

// The operations that find out whether, and from when, a peer can be reached.
var (
	// Answer listens for Reach until it is stopped. It is ready with its port.
	Answer = rpc.NewJob[probe.Listen, uint16, rpc.None](protocol, "answer")
	// Reach connects once to an Answer, and returns how long that took.
	Reach = rpc.NewOp[probe.Attempt, time.Duration](protocol, "reach")
	// AnswerUDP and ReachUDP do the same by UDP. ReachUDP reports whether an answer came.
	AnswerUDP = rpc.NewJob[probe.Listen, uint16, rpc.None](protocol, "answer-udp")
	ReachUDP  = rpc.NewOp[probe.Attempt, bool](protocol, "reach-udp")
	// RoundTrip returns the least of a few round trips to an Answer.
	RoundTrip = rpc.NewOp[probe.Attempt, time.Duration](protocol, "round-trip")
	// Beacon answers HTTP requests until it is stopped.
	Beacon = rpc.NewJob[probe.Listen, rpc.None, rpc.None](protocol, "beacon")
	// PollBeacon polls a beacon until it answers, or until it no longer does.
	PollBeacon = rpc.NewOp[probe.Poll, probe.PollResult](protocol, "poll-beacon")
)

// The operations that measure what a change costs a Service's callers.
var (
	// WatchChange sends requests. It is ready when the change may begin, and is released when that has ended.
	WatchChange = rpc.NewHeld[outage.Request, outage.Tally](protocol, "watch-change")
	// ServeBackend answers them until it is stopped or the agent gets SIGTERM, and then drains.
	ServeBackend = rpc.NewJob[outage.BackendRequest, rpc.None, rpc.None](protocol, "serve-backend")
)

// The probes of the checks that look at packets.
var (
	// Mirror answers FindMTU and SendMarker until it is stopped. It is ready with its port.
	Mirror = rpc.NewJob[probe.Listen, uint16, rpc.None](protocol, "mirror")
	// OwnMTU reads the largest packet that the agent would send to a peer.
	OwnMTU = rpc.NewOp[machine.Route, int](protocol, "own-mtu")
	// FindMTU searches for the largest packet that a path carries.
	FindMTU = rpc.NewOp[probe.Dial, packet.Limit](protocol, "find-mtu")
	// FindUplink describes the device by which a node reaches another.
	FindUplink = rpc.NewOp[machine.Route, packet.Uplink](protocol, "find-uplink")
	// FindExit describes the device by which a pod's packets leave its node.
	FindExit = rpc.NewOp[packet.PodRoute, packet.Exit](protocol, "find-exit")
	// SendMarker returns how many bytes of a marker went to a Mirror and back.
	SendMarker = rpc.NewOp[packet.Burst, int64](protocol, "send-marker")
	// WatchUplink counts the packets of some devices until it is stopped.
	WatchUplink = rpc.NewJob[packet.Watch, rpc.None, packet.Captured](protocol, "watch-uplink")
)

// The operations on a disk.
var (
	// DescribeVolume says what a folder lies on, and fails unless the agent can write there.
	DescribeVolume = rpc.NewOp[string, record.Storage](protocol, "describe-volume")
	// HoldFile lays out a data file and keeps it, across workers, until it is stopped.
	HoldFile = rpc.NewJob[disk.Layout, disk.File, rpc.None](protocol, "hold-file")
	// SweepFiles removes the data files that killed agents left in a folder, and lists them.
	SweepFiles = rpc.NewOp[string, []string](protocol, "sweep-files")
	// SweepScratch removes the private folders that killed agents left in TMPDIR, and lists them.
	SweepScratch = rpc.NewOp[rpc.None, []string](protocol, "sweep-scratch")
	// LoadDisk runs the built-in probe.
	LoadDisk = rpc.NewOp[disk.Trial, disk.Result](protocol, "load-disk")
	// WatchDisk readies the file for a program that Run starts, and counts until it is stopped.
	WatchDisk = rpc.NewJob[disk.Trial, rpc.None, disk.Seen](protocol, "watch-disk")
)

// Compute runs one slice of a task for the processor, the memory or the kernel.
var Compute = rpc.NewOp[compute.Trial, compute.Result](protocol, "compute")
