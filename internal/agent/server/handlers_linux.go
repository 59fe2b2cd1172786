package server

import (
	"context"
	"net/netip"
	"os"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/machine"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/compute"
	"tare/internal/agent/probe/disk"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/agent/probe/httpload"
	"tare/internal/agent/probe/outage"
	"tare/internal/agent/probe/packet"
	"tare/internal/agent/profile"
	"tare/internal/agent/rpc"
	"tare/internal/agent/scratch"
	"tare/internal/record"
)

// ownHandlers are served by the agent itself.
func ownHandlers(workers *workers) []rpc.Handler {
	return []rpc.Handler{
		agent.Renew.Handle(workers.renew),
		agent.Describe.Handle(func(context.Context, rpc.None) (record.Machine, error) {
			return machine.Describe("/"), nil
		}),
		agent.Sysctls.Handle(func(context.Context, rpc.None) ([]record.Sysctl, error) {
			return machine.AllSysctls("/"), nil
		}),
		agent.LookPath.Handle(lookPath),
		agent.DescribeVolume.Handle(disk.Describe),
		agent.HoldFile.Handle(new(disk.Files).Hold),
		agent.SweepFiles.Handle(func(_ context.Context, dir string) ([]string, error) { return disk.Sweep(dir) }),
		agent.SweepScratch.Handle(func(context.Context, rpc.None) ([]string, error) { return scratch.Sweep(), nil }),
		agent.Answer.Handle(func(ctx context.Context, l probe.Listen, ready func(uint16)) (rpc.None, error) {
			return rpc.None{}, probe.Answer(ctx, l, ready)
		}),
		agent.Reach.Handle(probe.Reach),
		agent.AnswerUDP.Handle(func(ctx context.Context, l probe.Listen, ready func(uint16)) (rpc.None, error) {
			return rpc.None{}, probe.AnswerUDP(ctx, l, ready)
		}),
		agent.ReachUDP.Handle(probe.ReachUDP),
		agent.RoundTrip.Handle(probe.RoundTrip),
		agent.TryURL.Handle(httpload.Try),
		agent.DescribeRoute.Handle(machine.DescribeRoute),
		agent.Addresses.Handle(machine.Addresses),
		agent.Beacon.Handle(func(ctx context.Context, at probe.Listen, ready func(rpc.None)) (rpc.None, error) {
			return rpc.None{}, probe.Beacon(ctx, at, func() { ready(rpc.None{}) })
		}),
		agent.PollBeacon.Handle(probe.PollBeacon),
		agent.ServeBackend.Handle(serveBackend),
		agent.Mirror.Handle(func(ctx context.Context, l probe.Listen, ready func(uint16)) (rpc.None, error) {
			return rpc.None{}, packet.Mirror(ctx, l, ready)
		}),
		agent.OwnMTU.Handle(packet.OwnMTU),
		agent.FindMTU.Handle(packet.FindMTU),
		agent.FindUplink.Handle(packet.FindUplink),
		agent.FindExit.Handle(packet.FindExit),
		agent.SendMarker.Handle(packet.Send),
		agent.WatchUplink.Handle(watchUplink),
		agent.ResolvConf.Handle(func(context.Context, rpc.None) (string, error) {
			text, err := os.ReadFile("/etc/resolv.conf")
			return string(text), err
		}),
		agent.Sample.Handle(sample),
		agent.Profile.Handle(takeProfile),
		agent.WatchFreezes.Handle(func(ctx context.Context, _ rpc.None, ready func(rpc.None)) (time.Duration, error) {
			return machine.WatchFreezes(ctx, func() { ready(rpc.None{}) }), nil
		}),
	}
}

// workerHandlers are served by each worker.
func workerHandlers() []rpc.Handler {
	return []rpc.Handler{
		agent.ServeNetwork.Handle(probe.Serve),
		agent.ServeGroup.Handle(probe.ServeGroup),
		agent.FillBackground.Handle(fillBackground),
		agent.DrainBackground.Handle(probe.Drain),
		agent.RunNetwork.Handle(probe.Run),
		agent.ServeHTTP.Handle(serveHTTP),
		agent.RunHTTP.Handle(httpload.Run),
		agent.RunURL.Handle(httpload.RunTarget),
		agent.RunDNS.Handle(dnsload.Run),
		agent.WatchChange.Handle(outage.Run),
		agent.LoadDisk.Handle(disk.Run),
		agent.Compute.Handle(compute.Run),
		agent.StoreBypass.Handle(storeBypass),
		agent.ProbeCPU.Handle(func(context.Context, rpc.None) (time.Duration, error) {
			return probe.ProcessCPU(), nil
		}),
	}
}

func sample(_ context.Context, measured netip.Addr) (machine.Sample, error) {
	s, err := machine.Read("/")
	if measured.IsValid() {
		if counters, err := machine.Count(measured); err == nil {
			s.Network = &counters
		}
	}
	return s, err
}

func takeProfile(ctx context.Context, r profile.Request, ready func(rpc.None)) (record.KernelProfile, error) {
	return profile.Take(ctx, r, func() { ready(rpc.None{}) })
}

func serveBackend(ctx context.Context, r outage.BackendRequest, ready func(rpc.None)) (rpc.None, error) {
	return rpc.None{}, outage.ServeBackend(ctx, r, func() { ready(rpc.None{}) })
}

func watchUplink(ctx context.Context, w packet.Watch, ready func(rpc.None)) (packet.Captured, error) {
	return packet.Capture(ctx, w, func() { ready(rpc.None{}) })
}

func fillBackground(ctx context.Context, r probe.BackgroundRequest, ready func(time.Duration)) (rpc.None, error) {
	return rpc.None{}, probe.Fill(ctx, r, ready)
}

func serveHTTP(ctx context.Context, r httpload.ServerRequest, ready func(uint16)) (rpc.None, error) {
	return rpc.None{}, httpload.Serve(ctx, r, ready)
}
