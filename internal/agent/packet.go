package agent

import (
	"tare/internal/agent/machine"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/packet"
	"tare/internal/agent/rpc"
)

// The probes of the checks that look at packets.
var (
	// Mirror answers FindMTU and SendMarker until it is stopped. It is ready with its port.
	Mirror = rpc.NewJob[probe.Listen, uint16, rpc.None](protocol, "mirror")
	// OwnMTU reads the largest packet that the agent's end would send to a peer.
	OwnMTU = rpc.NewOp[machine.Route, int](protocol, "own-mtu")
	// FindMTU searches for the largest packet that a path carries.
	FindMTU = rpc.NewOp[probe.Dial, packet.Limit](protocol, "find-mtu")
	// FindUplink describes the device by which a node reaches another.
	FindUplink = rpc.NewOp[machine.Route, packet.Uplink](protocol, "find-uplink")
	// SendMarker returns how many bytes of a marker went to a Mirror and back.
	SendMarker = rpc.NewOp[packet.Burst, int64](protocol, "send-marker")
	// WatchUplink counts a device's packets until it is stopped.
	WatchUplink = rpc.NewJob[packet.Watch, rpc.None, packet.Sighting](protocol, "watch-uplink")
)
