package workload

import (
	"cmp"
	"context"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/tool"
	"tare/internal/unit"
)

var (
	redisOpKey       = param.Choice("op", "the command", "get", "set").Default("get", "set")
	redisSizeKey     = param.Size("size", "bytes in the value", 1, 16*unit.MiB).Default(1000)
	redisClientsKey  = param.Int("clients", "parallel connections", 1, 1000).Default(50)
	redisPipelineKey = param.Int("pipeline", "requests that each connection sends at a time", 1, 1000).Default(1)
)

var redisMetrics = append([]record.Metric{
	record.Rate.Metric().AsPrimary(), record.LatencyMean.Metric(), record.LatencyP50.Metric(), record.LatencyP99.Metric(),
}, CPUMetrics(unit.SecondsPerOp)...)

var redis = Kind{
	Name:    "redis",
	Summary: "GET or SET, with redis-server and redis-benchmark",
	Params:  param.List(redisOpKey, redisSizeKey, redisClientsKey, redisPipelineKey),
	Describe: func(param.Values) (Profile, error) {
		// It states no Concurrency: clients that wait for redis-benchmark's one thread are not being timed.
		p := Profile{Metrics: redisMetrics, Paths: DirectPaths()}
		// redis-benchmark times its run in milliseconds.
		p.askFor(probe.Slice{Warmup: 50 * time.Millisecond, Duration: 500 * time.Millisecond},
			target.Program{Name: "redis-server", Package: "redis-server", Only: target.ServerRole},
			target.Program{Name: "redis-benchmark", Package: "redis-tools", Only: target.ClientRole})
		return p, nil
	},
	Start: startRedis,
}

func startRedis(ctx context.Context, site Site, v param.Values) (Instance, error) {
	test := tool.RedisBenchmark{
		Op: redisOpKey.Of(v), Size: redisSizeKey.Of(v), Clients: redisClientsKey.Of(v), Pipeline: redisPipelineKey.Of(v),
	}
	if err := cmp.Or(uncapped(site, "redis-benchmark"), inheritCongestion(ctx, site.Group, "redis"),
		fitInFlight(site.Group, "redis", int64(test.Size)*int64(test.Pipeline))); err != nil {
		return nil, err
	}
	return startToolPair(ctx, site, 1, func(t *toolPair) (TrialFunc, error) {
		test.To = t.dial()
		if err := t.remote.write(ctx, tool.RedisConfigFile, tool.RedisConfig(t.remote.listen(0), test.Size)); err != nil {
			return nil, err
		}
		server := serverOf([]string{"redis-server", t.remote.path(tool.RedisConfigFile)})
		return (&redisLoad{t: t, test: test}).trial, t.begin(ctx, server, "redis-benchmark", "--version")
	})
}

// A redisLoad fits redis-benchmark, which takes a count and no time, to a slice.
type redisLoad struct {
	t      *toolPair
	test   tool.RedisBenchmark
	stored bool
	rate   float64 // of the last run; 0 before the first
}

func (l *redisLoad) trial(ctx context.Context, slice probe.Slice) (Outcome, error) {
	if !l.stored {
		// GET of a missing key would be answered with next to nothing, and fast.
		store := l.test
		store.Op, store.Clients, store.Pipeline, store.Requests = "set", 1, 1, 1
		if _, run, err := l.t.run(ctx, store.Args(), 0); err != nil {
			return toolReport{run: run}.failure(err)
		}
		l.stored = true
	}
	warmed, err := l.warm(ctx, slice.Warmup)
	if err != nil {
		return warmed.failure(err)
	}
	l.aimAt(slice.Duration)
	report, err := l.t.benchmark(ctx, l.test.Args(), slice.Duration)
	if err != nil {
		return report.failure(err)
	}
	o, requests := report.outcome(redisMetrics), float64(l.test.Requests)
	l.rate = o.Values[record.Rate]
	o.Count("requests", l.test.Requests)
	o.withholdTails("", l.test.Requests/int64(l.test.Pipeline))
	o.setWork(requests, report.clientCPU, report.serverCPU, unit.Seconds(requests/l.rate).Duration())
	o.Work += float64(warmed.requests)
	o.Traffic.Connections = int64(l.test.Clients)
	if payload := l.test.Requests * int64(l.test.Size); l.test.Op == "get" {
		o.Traffic.Returned = payload
	} else {
		o.Traffic.Sent = payload
	}
	return o, nil
}

type redisWarmup struct {
	toolReport
	requests int64
}

// warm loads the server for about that long. The first time it also finds the
// rate, by runs that grow until starting the program is a small part of one.
func (l *redisLoad) warm(ctx context.Context, warmup time.Duration) (w redisWarmup, err error) {
	const telling = 100 * time.Millisecond
	aim, known := warmup, l.rate > 0
	if !known {
		aim = 2 * telling
	}
	for aim > 0 {
		l.aimAt(aim)
		exit, run, err := l.t.run(ctx, l.test.Args(), aim)
		if w.run = run; err != nil {
			return w, err
		}
		w.requests += l.test.Requests
		if known {
			break
		}
		l.rate = float64(l.test.Requests) / exit.Elapsed.Seconds()
		known = exit.Elapsed >= telling
		aim = max(warmup, aim)
	}
	return w, nil
}

// aimAt sets the count that should take that long: whole pipelines, and enough
// for every connection to take part.
func (l *redisLoad) aimAt(d time.Duration) {
	pipeline := int64(l.test.Pipeline)
	l.test.Requests = pipeline * max(int64(l.rate*d.Seconds())/pipeline, 2*int64(l.test.Clients))
}
