package apps

import (
	"context"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool/redis"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

var (
	redisOpKey       = param.Choice("op", "the command", "get", "set").Default("get", "set")
	redisSizeKey     = param.Size("size", "bytes in the value", 1, 16*unit.MiB).Default(1000)
	redisClientsKey  = param.Int("clients", "parallel connections", 1, 1000).Default(50)
	redisPipelineKey = param.Int("pipeline", "requests that each connection sends at a time", 1, 1000).Default(1)
)

var redisMetrics = append([]record.Metric{
	record.Rate.Metric().AsPrimary(),
	record.LatencyMean.Metric(), redis.Percentile(record.LatencyP50), redis.Percentile(record.LatencyP99),
}, workload.CPUMetrics(unit.SecondsPerOp)...)

var redisKind = workload.Kind{
	Name:    "redis",
	Summary: "GET or SET, with redis-server and redis-benchmark",
	Params:  param.List(redisOpKey, redisSizeKey, redisClientsKey, redisPipelineKey),
	Describe: func(v param.Values) (workload.Description, error) {
		// It states no Concurrency: clients that wait for redis-benchmark's one thread are not being timed.
		return workload.Description{
			Metrics: redisMetrics, Paths: workload.DirectPaths(),
			InFlight:    redisClientsKey.Of(v) * redisPipelineKey.Of(v),
			ServerPorts: 1, KeepsTo: workload.CannotPace("redis-benchmark"),
			// redis-benchmark times its run in milliseconds.
			Least: probe.Slice{Warmup: 50 * time.Millisecond, Duration: 500 * time.Millisecond},
			Needs: target.Needs{Programs: []target.Program{
				{Name: "redis-server", Package: "redis-server", Only: vocab.Server},
				{Name: "redis-benchmark", Package: "redis-tools", Only: vocab.Client},
			}},
		}, nil
	},
	Start: startRedis,
}

func startRedis(ctx context.Context, site workload.Site, v param.Values) (workload.Instance, error) {
	client := redis.Client{
		Op: redisOpKey.Of(v), Size: redisSizeKey.Of(v),
		Clients: redisClientsKey.Of(v), Pipeline: redisPipelineKey.Of(v),
	}
	if err := toolrun.CheckTCP(ctx, site.Group, "redis", client.Size*unit.Size(client.Pipeline)); err != nil {
		return nil, err
	}
	return toolrun.StartPair(ctx, site, 1, func(pair *toolrun.Pair) (workload.TrialFunc, error) {
		client.To = pair.DialAddr()
		config := redis.Config(pair.ServerSpace.Listen(0), client.Size)
		if err := pair.ServerSpace.Write(ctx, redis.ConfigFile, config); err != nil {
			return nil, err
		}
		server := toolrun.ServerOf([]string{"redis-server", pair.ServerSpace.Path(redis.ConfigFile)})
		return (&redisLoad{pair: pair, client: client}).trial, pair.Serve(ctx, server, "redis-benchmark", "--version")
	})
}

// A redisLoad fits redis-benchmark, which takes a count and no time, to a slice.
type redisLoad struct {
	pair   *toolrun.Pair
	client redis.Client
	stored bool
	rate   float64 // of the last run; 0 before the first
}

func (l *redisLoad) trial(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
	if !l.stored {
		// GET of a missing key would be answered with next to nothing, and fast.
		store := l.client
		store.Op, store.Clients, store.Pipeline, store.Requests = "set", 1, 1, 1
		if _, run, err := l.pair.Run(ctx, store.Args(), 0); err != nil {
			return toolrun.Failure(run, err)
		}
		l.stored = true
	}
	warmed, err := l.warm(ctx, slice.Warmup)
	if err != nil {
		return toolrun.Failure(warmed.lastRun, err)
	}
	l.sizeFor(slice.Duration)
	report, err := l.pair.Benchmark(ctx, l.client.Args(), slice.Duration, redis.ReadOutput)
	if err != nil {
		return toolrun.Failure(report.Run, err)
	}
	o, requests := report.Outcome(redisMetrics), float64(l.client.Requests)
	l.rate = o.Values[record.Rate]
	o.Count("requests", l.client.Requests)
	o.WithholdTails(workload.RequestKind{}, l.client.Requests/int64(l.client.Pipeline))
	o.SetWork(requests, report.ClientCPU, report.ServerCPU, unit.Seconds(requests/l.rate).Duration())
	o.Work += float64(warmed.requests)
	o.Traffic.Connections = int64(l.client.Clients)
	payload := l.client.Requests * int64(l.client.Size)
	if l.client.Op == "get" {
		o.Traffic.Returned = payload
	} else {
		o.Traffic.Sent = payload
	}
	return o, nil
}

type redisWarmup struct {
	lastRun  *record.ToolRun
	requests int64
}

// warm loads the server for about that long. The first time it also finds the
// rate, by runs that grow until starting the program is a small part of one.
func (l *redisLoad) warm(ctx context.Context, warmup time.Duration) (w redisWarmup, err error) {
	const longEnough = 100 * time.Millisecond
	length, known := warmup, l.rate > 0
	if !known {
		length = 2 * longEnough
	}
	for length > 0 {
		l.sizeFor(length)
		exit, run, err := l.pair.Run(ctx, l.client.Args(), length)
		w.lastRun = run
		if err != nil {
			return w, err
		}
		w.requests += l.client.Requests
		if known {
			break
		}
		l.rate = float64(l.client.Requests) / exit.Elapsed.Seconds()
		known = exit.Elapsed >= longEnough
		length = max(warmup, length)
	}
	return w, nil
}

// sizeFor sets the count that should take that long: whole pipelines, and enough
// for every connection to take part.
func (l *redisLoad) sizeFor(d time.Duration) {
	pipeline := int64(l.client.Pipeline)
	l.client.Requests = pipeline * max(int64(l.rate*d.Seconds())/pipeline, 2*int64(l.client.Clients))
}
