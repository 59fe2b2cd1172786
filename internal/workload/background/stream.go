package background

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/rpc"
	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/workload"
)

const (
	// leastLead is how long the stream runs before the requests' warm-up.
	leastLead = 250 * time.Millisecond
	// worker is one that no measured load uses, so that the stream has a CPU account of its own.
	worker = 1000
	// Weak is the code of each doubt that the path was full.
	Weak = "weak-background"
)

// A Trial measures one slice at a site that has what the second load leaves of the cap, and its round trip.
type Trial func(context.Context, workload.Site, probe.Slice) (workload.Outcome, error)

// Beside returns the trial with the second load around it. cpu names the values that are then left out.
func (l Load) Beside(site workload.Site, trial Trial, cpu ...record.MetricName) workload.TrialFunc {
	return func(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
		if !l.Runs() {
			return trial(ctx, site, slice)
		}
		loaded := site
		loaded.MaxLoad = share(site.MaxLoad)
		s, err := start(ctx, loaded, slice)
		if err != nil {
			return workload.Outcome{}, fmt.Errorf("background: %w", err)
		}
		loaded.RoundTrip = max(site.RoundTrip, s.roundTrip)
		o, err := trial(ctx, loaded, slice)
		if stopErr := s.stop(ctx, &o); stopErr != nil {
			err = errors.Join(err, fmt.Errorf("background: %w", stopErr))
		}
		for _, name := range cpu {
			delete(o.Values, name)
		}
		o.Work, o.Busiest = 0, 0
		return o, err
	}
}

// A stream is the second load of one trial.
type stream struct {
	site      workload.Site
	receiving *rpc.Running[probe.Drained]
	sending   *rpc.Running[rpc.None]
	roundTrip time.Duration
	// atSpeed is when the requests could begin, and cpu what the two ends had used by then.
	atSpeed time.Time
	cpu     [2]time.Duration
}

// start returns once the stream is at speed.
func start(ctx context.Context, site workload.Site, slice probe.Slice) (*stream, error) {
	const write, writesASecond = 128 << 10, 100
	spec := probe.Spec{
		Mode: probe.TCPStream, Slice: slice, Size: write, Forward: 1, Pace: probe.Pace(site.MaxLoad / 8),
		Congestion: site.Group.Congestion, InFlight: int(site.Group.InFlight), RoundTrip: site.RoundTrip,
	}
	if spec.Pace > 0 {
		spec.Size = min(max(int(spec.Pace/writesASecond), 1), write)
	}
	port, receiving, err := agent.DrainBackground.Start(ctx, site.Group.Server().Worker(worker),
		probe.ServerRequest{Listen: site.Listen(), Spec: spec})
	if err != nil {
		return nil, fmt.Errorf("server: %w", err)
	}
	s, client := &stream{site: site, receiving: receiving}, site.Group.Client()
	s.roundTrip, s.sending, err = agent.FillBackground.Start(ctx, client.Worker(worker), probe.BackgroundRequest{
		ClientRequest: probe.ClientRequest{Dial: site.Dial(client, port), Spec: spec},
		LeastLead:     leastLead, MostLead: workload.LongestWarmup,
	})
	if err != nil {
		receiving.Cancel()
		return nil, fmt.Errorf("client: %w", err)
	}
	if s.cpu, err = s.readCPU(ctx); err != nil {
		receiving.Cancel()
		s.sending.Cancel()
		return nil, err
	}
	s.atSpeed = time.Now()
	return s, nil
}

func (s *stream) readCPU(ctx context.Context) (used [2]time.Duration, err error) {
	if used[0], err = agent.ProbeCPU.Call(ctx, s.site.Group.Client().Worker(worker), rpc.None{}); err == nil {
		used[1], err = agent.ProbeCPU.Call(ctx, s.site.Group.Server().Worker(worker), rpc.None{})
	}
	return used, err
}

// stop adds to the outcome what the stream carried beside the requests. It fails unless that lasted throughout.
func (s *stream) stop(ctx context.Context, o *workload.Outcome) error {
	cpu, cpuErr := s.readCPU(ctx)
	span := time.Since(s.atSpeed)
	var early error
	select {
	case <-s.sending.Done():
		_, early = s.sending.Wait(ctx)
	default:
	}
	drained, err := s.receiving.Stop(ctx)
	_, _ = s.sending.Stop(ctx) // It may have seen the receiver go.
	if err := errors.Join(early, err); err != nil {
		return fmt.Errorf("it ended before the requests did: %w", err)
	}
	if cpuErr != nil {
		return cpuErr
	}
	rate, pause := drained.Last(span)
	o.Traffic.Background, o.LoadedRoundTrip = drained.Total(), unit.SecondsOf(s.roundTrip)
	o.Count("background-bytes", drained.Total())
	if 2*pause > span {
		return fmt.Errorf("it delivered nothing for %v of the %v in which the requests ran, so the path was not full",
			pause.Round(time.Millisecond), span.Round(time.Millisecond))
	}
	o.Set(record.BackgroundThroughput, 8*rate)
	s.doubt(o, 8*rate, float64(pause)/float64(span), float64(max(cpu[0]-s.cpu[0], cpu[1]-s.cpu[1]))/float64(span))
	return nil
}

// doubt notes a stream that something other than the path held back. paused and busy are fractions of its time.
func (s *stream) doubt(o *workload.Outcome, bitRate, paused, busy float64) {
	// An end that has half of a core may share that core with the requests.
	const nearCap, often, cpuBound = 0.88, 0.2, 0.45
	switch limit := float64(s.site.MaxLoad); {
	case limit > 0 && bitRate >= nearCap*limit:
		o.AddDoubt(Weak, fmt.Sprintf("max-load held the background to %s, which is half of the cap, "+
			"so the link need not have been full; raise max-load to twice the link's rate",
			unit.Format(unit.BitsPerSecond, limit)))
	case paused > often:
		o.AddDoubt(Weak, fmt.Sprintf("the background paused for %.0f%% of a trial, in which the link was not full; "+
			"look for loss or a policer, or try a longer duration=", 100*paused))
	case busy > cpuBound:
		o.AddDoubt(Weak, fmt.Sprintf("one end of the background used %.0f%% of a core, so a CPU may be its limit, "+
			"and the requests may have waited for that CPU and not in a link's queue; "+
			"in the lab give the subject link=", 100*min(busy, 1)))
	}
}
