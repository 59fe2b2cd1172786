package toolrun

import (
	"context"
	"math"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/target"
	"tare/internal/unit"
)

// CheckWholeSeconds refuses a time from the user that a tool cannot be given.
func CheckWholeSeconds(tool, name string, d time.Duration) error {
	if d%time.Second != 0 {
		return target.Unsupported("%s counts in whole seconds, and cannot take a %s of %v", tool, name, d)
	}
	return nil
}

// CeilSecond rounds a time up to whole seconds.
func CeilSecond(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

// Unbounded is the bytes in flight of a tool that sends as much as TCP lets it.
const Unbounded unit.Size = math.MaxInt64

// CheckTCP is CheckInFlight and then CheckCongestion.
func CheckTCP(ctx context.Context, group *target.Group, tool string, inFlight unit.Size) error {
	if err := CheckInFlight(group, tool, inFlight); err != nil {
		return err
	}
	return CheckCongestion(ctx, group, tool)
}

// CheckInFlight refuses a path with no back-pressure to a tool that would have
// more bytes in flight than the path allows.
func CheckInFlight(group *target.Group, tool string, inFlight unit.Size) error {
	if group.InFlight > 0 && inFlight > group.InFlight {
		return target.Unsupported("this path has no back-pressure, and %s cannot keep to %v in flight",
			tool, group.InFlight)
	}
	return nil
}

// CheckCongestion is for programs that cannot choose a congestion control. It
// refuses a group whose sockets would not get the one asked for by default.
func CheckCongestion(ctx context.Context, group *target.Group, tool string) error {
	if group.Congestion == "" {
		return nil
	}
	// It asks for the route to the peer, because a service's address may have none.
	for _, way := range [][2]*target.Endpoint{{group.Client(), group.Server()}, {group.Server(), group.Client()}} {
		from, to := way[0], way[1]
		route, err := agent.DescribeRoute.Call(ctx, from.Conn,
			machine.Route{From: from.Addr, To: to.Addr, Port: to.Ports.First})
		if err != nil {
			return err
		}
		if route.Congestion != group.Congestion {
			return target.Unsupported("%s cannot set the congestion control to %s, and would get %s; "+
				"ask the subject for that one", tool, group.Congestion, route.Congestion)
		}
	}
	return nil
}
