package apps

import (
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
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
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
	keepsTo             func(unit.BitRate) error
	// start starts the server, and returns the client's command line.
	start func(context.Context, *toolrun.Pair, param.Values) ([]string, error)
	// read finds the client's account of a transfer, and refuses one that was
	// not of the whole size.
	read func(exit agent.Exit, size unit.Size) (tool.Transfer, error)
}

func (d download) kind() workload.Kind {
	d.server.Only, d.client.Only = vocab.Server, vocab.Client
	paths := workload.DirectPaths
	if d.ports > 1 { // The server names the others to its client.
		paths = workload.SamePortPaths
	}
	return workload.Kind{
		Name: d.name, Noun: d.noun, Summary: d.summary,
		Params: param.List(append([]param.Declared{downloadSizeKey}, d.keys...)...),
		Describe: func(v param.Values) (workload.Description, error) {
			return workload.Description{
				Metrics: append([]record.Metric{record.Throughput.Metric().AsPrimary()},
					workload.CPUMetrics(unit.SecondsPerByte)...),
				Paths: paths(), ServerPorts: d.ports, KeepsTo: d.keepsTo,
				Needs: target.Needs{Programs: []target.Program{d.server, d.client}},
				// The CPU time of a server's short-lived children comes in steps of 10 ms.
				Least:   probe.Slice{Duration: 500 * time.Millisecond},
				Timeout: 2*slowestTransfer(downloadSizeKey.Of(v)) + 2*toolrun.Grace,
			}, nil
		},
		Start: d.startIn,
	}
}

// slowestTransfer is how long a file may take: its time at 2 Mbit/s.
func slowestTransfer(size unit.Size) time.Duration { return unit.Seconds(size / 250e3).Duration() }

func (d download) startIn(ctx context.Context, site workload.Site, v param.Values) (workload.Instance, error) {
	size := downloadSizeKey.Of(v)
	if err := toolrun.CheckTCP(ctx, site.Group, d.server.Name, size); err != nil {
		return nil, err
	}
	return toolrun.StartPair(ctx, site, d.ports, func(pair *toolrun.Pair) (workload.TrialFunc, error) {
		if err := pair.ServerSpace.WriteRandom(ctx, tool.Public+"/"+downloadName, size); err != nil {
			return nil, err
		}
		args, err := d.start(ctx, pair, v)
		return func(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
			return d.trial(ctx, pair, args, size, slice)
		}, err
	})
}

// trial downloads the file again and again until the slice is full. A transfer
// that begins in the warm-up does not count, unless it outlasts the slice.
func (d download) trial(
	ctx context.Context, pair *toolrun.Pair, args []string, size unit.Size, slice probe.Slice,
) (workload.Outcome, error) {
	var (
		o                   workload.Outcome
		all, counted        int64
		clientCPU, measured time.Duration
		loaded              time.Duration
		outputs             string
	)
	serverCPU, err := pair.ServerCPU(ctx, func() error {
		for loaded < slice.Total() {
			exit, run, err := pair.Run(ctx, args, slowestTransfer(size))
			o.Tool = run
			if err != nil {
				return err
			}
			transfer, err := d.read(exit, size)
			if err != nil {
				return err
			}
			if loaded >= slice.Warmup || loaded+exit.Elapsed >= slice.Total() {
				counted++
				measured += transfer.Elapsed
				outputs += run.Output
			}
			all++
			clientCPU += exit.CPU
			loaded += exit.Elapsed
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
	o.SetWork(float64(o.Traffic.Returned), clientCPU, serverCPU, loaded)
	return o, nil
}

func incomplete(client string, got, size unit.Size) error {
	return fmt.Errorf("%s received %d bytes of a file of %d, so the transfer does not count", client, got, size)
}
