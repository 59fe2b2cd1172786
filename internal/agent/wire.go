package agent

import (
	"tare/internal/machine"
	"tare/internal/probe"
	"tare/internal/probe/wire"
	"tare/internal/rpc"
)

// The probes of the checks that look at packets.
var (
	// Mirror answers FindMTU and SendMarker until it is stopped. It is ready with its port.
	Mirror = rpc.NewJob[probe.Listen, uint16, rpc.None](protocol, "mirror")
	// OwnMTU reads the largest packet that the agent's end would send to a peer.
	OwnMTU = rpc.NewOp[machine.Route, int](protocol, "own-mtu")
	// FindMTU searches for the largest packet that a path carries.
	FindMTU = rpc.NewOp[probe.Dial, wire.Limit](protocol, "find-mtu")
	// FindUplink describes the device by which a node reaches another.
	FindUplink = rpc.NewOp[machine.Route, wire.Uplink](protocol, "find-uplink")
	// SendMarker returns how many bytes of a marker went to a Mirror and back.
	SendMarker = rpc.NewOp[wire.Burst, int64](protocol, "send-marker")
	// WatchUplink counts a device's packets until it is stopped.
	WatchUplink = rpc.NewJob[wire.Watch, rpc.None, wire.Sighting](protocol, "watch-uplink")
)
