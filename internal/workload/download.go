package workload

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
)

// downloadName is the file, in the server's public folder, that is downloaded.
const downloadName = "data"

var downloadSizeKey = param.Size("size", "bytes in the file", unit.MiB, 16*unit.GiB).Default(64 * unit.MiB)

// A download is an application that sends one incompressible file.
type download struct {
	name, noun, summary string
	keys                []param.Declared // beside size
	server, client      target.Program
	ports               int
	// uncappable marks a client that cannot hold a rate. curl's --limit-rate
	// lets megabytes through at full speed.
	uncappable bool
	// start starts the server, and returns the client's command line.
	start func(context.Context, *toolPair, param.Values) ([]string, error)
	// read finds the client's account of a transfer, and refuses one that was
	// not of the whole size.
	read func(exit agent.Exit, size unit.Size) (tool.Transfer, error)
}

func (d download) kind() Kind {
	d.server.Only, d.client.Only = target.ServerRole, target.ClientRole
	return Kind{
		Name: d.name, Noun: d.noun, Summary: d.summary,
		Params: param.List(append([]param.Declared{downloadSizeKey}, d.keys...)...),
		Describe: func(v param.Values) (Profile, error) {
			p := Profile{
				Metrics: append([]record.Metric{record.Throughput.Metric().AsPrimary()}, CPUMetrics(unit.SecondsPerByte)...),
				Paths:   DirectPaths(),
				Timeout: 2*slowestTransfer(downloadSizeKey.Of(v)) + 2*toolGrace,
			}
			// The CPU of a server's short-lived children comes in steps of 10 ms.
			p.askFor(probe.Slice{Duration: 500 * time.Millisecond}, d.server, d.client)
			return p, nil
		},
		Start: d.startIn,
	}
}

// slowestTransfer is how long a file may take: its time at 2 Mbit/s.
func slowestTransfer(size unit.Size) time.Duration { return unit.Seconds(size / 250e3).Duration() }

func (d download) startIn(ctx context.Context, site Site, v param.Values) (Instance, error) {
	if err := uncapped(site, d.client.Name); err != nil && d.uncappable {
		return nil, err
	}
	size := downloadSizeKey.Of(v)
	if err := cmp.Or(inheritCongestion(ctx, site.Group, d.server.Name), fitInFlight(site.Group, d.server.Name, int64(size))); err != nil {
		return nil, err
	}
	return startToolPair(ctx, site, d.ports, func(t *toolPair) (TrialFunc, error) {
		if err := t.remote.writeRandom(ctx, tool.Public+"/"+downloadName, size); err != nil {
			return nil, err
		}
		args, err := d.start(ctx, t, v)
		return func(ctx context.Context, slice probe.Slice) (Outcome, error) {
			return d.trial(ctx, t, args, size, slice)
		}, err
	})
}

// trial downloads the file again and again until the slice is full. A transfer
// that begins in the warm-up does not count, unless it outlasts the slice.
func (d download) trial(ctx context.Context, t *toolPair, args []string, size unit.Size, slice probe.Slice) (Outcome, error) {
	var (
		o                   Outcome
		all, counted        int64
		clientCPU, measured time.Duration
		loaded              time.Duration
		outputs             string
	)
	serverCPU, err := t.serverCPU(ctx, func() error {
		for loaded < slice.Total() {
			exit, run, err := t.run(ctx, args, slowestTransfer(size))
			if o.Tool = run; err != nil {
				return err
			}
			transfer, err := d.read(exit, size)
			if err != nil {
				return err
			}
			if loaded >= slice.Warmup || loaded+exit.Elapsed >= slice.Total() {
				counted, measured, outputs = counted+1, measured+transfer.Elapsed, outputs+run.Output
			}
			all, clientCPU, loaded = all+1, clientCPU+exit.CPU, loaded+exit.Elapsed
		}
		return nil
	})
	if err != nil {
		return o, err
	}
	o.Tool.Output = outputs
	o.Set(record.Throughput, 8*float64(counted*int64(size))/measured.Seconds())
	o.Count("transfers", counted)
	o.Count("bytes", counted*int64(size))
	o.Traffic = target.Traffic{Returned: all * int64(size), Connections: all}
	o.setWork(float64(o.Traffic.Returned), clientCPU, serverCPU, loaded)
	return o, nil
}

func incomplete(client string, got, size unit.Size) error {
	return fmt.Errorf("%s received %d bytes of a file of %d, so the transfer does not count", client, got, size)
}
