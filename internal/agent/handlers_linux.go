package agent

import (
	"context"
	"os"

	"tare/internal/machine"
	"tare/internal/probe"
	"tare/internal/probe/compute"
	"tare/internal/probe/disk"
	"tare/internal/probe/wire"
	"tare/internal/record"
	"tare/internal/rpc"
)

// handlers are served by the agent itself.
func (a *agent) handlers() []rpc.Handler {
	return []rpc.Handler{
		Renew.Handle(a.worker.renew),
		Describe.Handle(func(context.Context, rpc.None) (record.Machine, error) { return machine.Describe("/"), nil }),
		LookPath.Handle(lookPath),
		DescribeVolume.Handle(disk.Describe),
		HoldFile.Handle(new(disk.Files).Hold),
		SweepFiles.Handle(func(_ context.Context, dir string) ([]string, error) { return disk.Sweep(dir) }),
		Answer.Handle(func(ctx context.Context, l probe.Listen, ready func(uint16)) (rpc.None, error) {
			return rpc.None{}, probe.Answer(ctx, l, ready)
		}),
		Reach.Handle(probe.Reach),
		DescribeRoute.Handle(machine.DescribeRoute),
		Addresses.Handle(machine.Addresses),
		Beacon.Handle(func(ctx context.Context, at probe.Listen, ready func(rpc.None)) (rpc.None, error) {
			return rpc.None{}, probe.Beacon(ctx, at, func() { ready(rpc.None{}) })
		}),
		Knock.Handle(probe.Knock),
		Mirror.Handle(func(ctx context.Context, l probe.Listen, ready func(uint16)) (rpc.None, error) {
			return rpc.None{}, wire.Mirror(ctx, l, ready)
		}),
		OwnMTU.Handle(wire.OwnMTU),
		FindMTU.Handle(wire.FindMTU),
		FindUplink.Handle(wire.FindUplink),
		SendMarker.Handle(wire.Send),
		WatchUplink.Handle(func(ctx context.Context, w wire.Watch, ready func(rpc.None)) (wire.Sighting, error) {
			return wire.Capture(ctx, w, func() { ready(rpc.None{}) })
		}),
		ResolvConf.Handle(func(context.Context, rpc.None) (string, error) {
			text, err := os.ReadFile("/etc/resolv.conf")
			return string(text), err
		}),
		Sample.Handle(func(context.Context, rpc.None) (machine.Sample, error) { return machine.Read("/") }),
	}
}

// probes are served by the worker.
func probes() []rpc.Handler {
	return append(serviceProbes(),
		ServeNetwork.Handle(probe.Serve),
		RunNetwork.Handle(probe.Run),
		StoreBypass.Handle(storeBypass),
		LoadDisk.Handle(disk.Run),
		Compute.Handle(compute.Run),
	)
}
