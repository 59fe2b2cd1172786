// Package command holds the workload that runs the user's own benchmark.
package command

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/toolrun"
)

func argumentsKey(name, help, example string) param.Key[[]word] {
	return param.Structured[[]word](name, help, example).Check(func(args []word) error {
		if len(args) == 0 || args[0] == "" {
			return errors.New("want a program and its arguments, such as " + example)
		}
		return nil
	})
}

// The command's own words are public, as docs/reports.md promises: a report means little without them.
var (
	argsKey = argumentsKey("args", "the program and its arguments; no shell reads them",
		`[pgbench, -h, "{address}", -p, "{port}"]`).Required().Examples(`["true"]`)
	serverKey = argumentsKey("server", "a server that stays in the foreground and listens on {address} and {port}",
		`[my-server, --listen, "{endpoint}"]`)
	setupKey = argumentsKey("setup",
		"a program that runs once beside the client, before the trials and after the server starts",
		`[pgbench, --initialize, -h, "{address}", -p, "{port}"]`)
	workKey = param.String("work",
		"what one run does, by which CPU time is divided: a metric that counts it, a count or a size").Public()
	udpKey = param.Switch("udp", "the server listens for UDP and not TCP")
	envKey = param.Structured[map[string]word]("env", "variables to set; they are recorded",
		`{OMP_NUM_THREADS: 4}`)
	secretsKey = param.Structured[[]string]("secrets",
		"variables to pass on from tare's environment; only their names are recorded",
		`[PGPASSWORD]`)
	metricsKey = param.Structured[[]commandMetric]("metrics",
		"values to take from the output; without them the metric is the elapsed time",
		`[{name: rate, pattern: 'tps = (\S+)', unit: 1/s, better: higher}]`)
	imageKey   = param.String("image", "the container image to run in, on a cluster").Private(param.ImageName)
	timeoutKey = param.Duration("timeout", "when a run, the setup, or a server that does not listen, is killed",
		time.Millisecond, 24*time.Hour).Default(time.Minute)
	takesKey = param.Duration("takes", "about how long one run takes, for planning (1s if left out)",
		time.Millisecond, 24*time.Hour)
)

// Kinds lists the command workload.
func Kinds() []workload.Kind { return []workload.Kind{kind} }

var kind = workload.Kind{
	Name:    "command",
	Summary: "your own benchmark, with or without a server",
	Params: param.List(argsKey, serverKey, setupKey, udpKey, envKey, secretsKey,
		metricsKey, workKey, imageKey, timeoutKey, takesKey),
	Describe: func(v param.Values) (workload.Description, error) {
		c, err := readCommand(v)
		if err != nil {
			return workload.Description{}, err
		}
		return c.description(v), nil
	},
	Start: func(ctx context.Context, site workload.Site, v param.Values) (workload.Instance, error) {
		c, err := readCommand(v)
		switch {
		case err != nil:
			return nil, err
		case c.server == nil:
			return c.startAlone(ctx, site.Endpoint)
		}
		return c.startPair(ctx, site)
	},
}

// A userCommand is the command workload's parameters, with its secrets looked up.
type userCommand struct {
	args, server, setup []word
	work                workCount
	udp                 bool
	env, secrets        []string
	readers             []metricReader
	timeout             time.Duration
}

var (
	variableName       = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	serverPlaceholders = regexp.MustCompile(`\{(address|port|endpoint)\}`)
)

func readCommand(v param.Values) (*userCommand, error) {
	c := &userCommand{
		args: argsKey.Of(v), server: serverKey.Of(v), setup: setupKey.Of(v),
		udp: udpKey.Of(v), timeout: timeoutKey.Of(v),
	}
	var errs []error
	set := func(name, value string) {
		if !variableName.MatchString(name) {
			// What stands in place of a name may be a secret's value.
			errs = append(errs, errors.New("env and secrets want names of variables, such as PGPASSWORD"))
		}
		c.env = append(c.env, name+"="+value)
	}
	env := envKey.Of(v)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		set(name, string(env[name]))
	}
	for _, name := range secretsKey.Of(v) {
		value := os.Getenv(name)
		set(name, value)
		if value == "" && variableName.MatchString(name) {
			errs = append(errs, fmt.Errorf("the secret %s is not set in tare's environment", name))
		}
		c.secrets = append(c.secrets, value)
	}
	if found := serverPlaceholders.FindString(fmt.Sprint(c.args, c.setup, env)); found != "" && c.server == nil {
		errs = append(errs, fmt.Errorf("%s stands for the server, and there is none; add server", found))
	}
	var err error
	if c.readers, err = metricReaders(metricsKey.Of(v)); err == nil {
		c.work, err = readWork(workKey.Of(v), c.readers)
	}
	return c, errors.Join(append(errs, err)...)
}

func (c *userCommand) description(v param.Values) workload.Description {
	p := workload.Description{Loads: vocab.AnyResource, Untimed: time.Second, Timeout: c.timeout + toolrun.Grace}
	if takes, ok := takesKey.Lookup(v); ok {
		p.Untimed = takes
	}
	for _, r := range c.readers {
		p.Metrics = append(p.Metrics, r.Metric)
	}
	p.Metrics = append(p.Metrics, record.Metric{
		Name: elapsedMetric, Unit: unit.Second, Better: vocab.Lower, Primary: len(c.readers) == 0,
	})
	p.Metrics = append(p.Metrics, c.work.cpuMetrics()...)
	p.Needs.Image = imageKey.Of(v)
	if c.setup != nil {
		p.Needs.Programs = []target.Program{{Name: string(c.setup[0]), Only: vocab.Client}}
	}
	// The set-up may make the program in the private folder.
	if !strings.Contains(string(c.args[0]), "{dir}") {
		p.Needs.Programs = append(p.Needs.Programs, target.Program{Name: string(c.args[0]), Only: vocab.Client})
	}
	if c.server == nil {
		p.Needs.Capabilities = []target.Capability{target.HasCompute}
		return p
	}
	p.Paths = workload.DirectPaths()
	p.ServerPorts, p.KeepsServer = 1, true
	p.KeepsTo = workload.CannotPace("a command")
	p.Needs.Programs = append(p.Needs.Programs, target.Program{Name: string(c.server[0]), Only: vocab.Server})
	return p
}

// program fills in the placeholders of a command line and of the plain variables.
func (c *userCommand) program(args []word, dir string, server netip.AddrPort) agent.Program {
	placeholders := strings.NewReplacer("{dir}", dir,
		"{address}", server.Addr().String(), "{port}", strconv.Itoa(int(server.Port())), "{endpoint}", server.String())
	p := agent.Program{Dir: ".", Env: slices.Clone(c.env)}
	for _, arg := range args {
		p.Args = append(p.Args, placeholders.Replace(string(arg)))
	}
	for i := range len(p.Env) - len(c.secrets) {
		p.Env[i] = placeholders.Replace(p.Env[i])
	}
	return p
}

type commandInstance struct {
	*toolrun.Workspace
	workload.TrialFunc
}

func (i commandInstance) Close(ctx context.Context) error { return i.Workspace.Close(ctx) }

func (c *userCommand) startAlone(ctx context.Context, at *target.Endpoint) (workload.Instance, error) {
	w, err := toolrun.OpenWorkspace(ctx, at, 0)
	if err != nil {
		return nil, err
	}
	if err := c.setUp(ctx, at, w.Dir, netip.AddrPort{}); err != nil {
		return nil, errors.Join(err, w.Close(context.WithoutCancel(ctx)))
	}
	return commandInstance{w, func(ctx context.Context, _ probe.Slice) (workload.Outcome, error) {
		o, exit, err := c.run(ctx, at, c.program(c.args, w.Dir, netip.AddrPort{}))
		if o.Work = c.work.in(o.Values); err == nil && o.Work > 0 {
			o.Set(record.CPUProcess, exit.CPU.Seconds()/o.Work)
		}
		return o, err
	}}, nil
}

func (c *userCommand) startPair(ctx context.Context, site workload.Site) (workload.Instance, error) {
	if !c.udp {
		if err := toolrun.CheckTCP(ctx, site.Group, "a command", toolrun.Unbounded); err != nil {
			return nil, err
		}
	}
	return toolrun.StartPair(ctx, site, 1, func(pair *toolrun.Pair) (_ workload.TrialFunc, err error) {
		pair.Process, err = pair.ServerSpace.Serve(ctx, agent.Server{
			Program: c.program(c.server, pair.ServerSpace.Dir, pair.ServerSpace.Listen(0)),
			UDP:     c.udp, ListenTimeout: c.timeout, Secrets: c.secrets,
		})
		if err == nil {
			err = c.setUp(ctx, pair.Client(), pair.ClientSpace.Dir, pair.DialAddr())
		}
		return func(ctx context.Context, _ probe.Slice) (workload.Outcome, error) {
			return c.pairTrial(ctx, pair)
		}, err
	})
}

func (c *userCommand) pairTrial(ctx context.Context, pair *toolrun.Pair) (o workload.Outcome, err error) {
	var exit agent.Exit
	serverCPU, err := pair.ServerCPU(ctx, func() (err error) {
		o, exit, err = c.run(ctx, pair.Client(), c.program(c.args, pair.ClientSpace.Dir, pair.DialAddr()))
		return err
	})
	if err != nil {
		return toolrun.Failure(o.Tool, err)
	}
	// The command's threads are unknown, and so is how busy they were.
	o.SetWork(c.work.in(o.Values), exit.CPU, serverCPU, 0)
	// Its traffic is unknown too, but a client that sent nothing measured no path.
	o.Traffic = target.Traffic{Sent: 1, Connections: 1, Datagrams: c.udp}
	return o, nil
}

// setUp runs the set-up step, if there is one. It is no part of any trial.
func (c *userCommand) setUp(ctx context.Context, at *target.Endpoint, dir string, server netip.AddrPort) error {
	if c.setup == nil {
		return nil
	}
	p := c.program(c.setup, dir, server)
	p.Timeout = c.timeout
	exit, err := agent.Run.Call(ctx, at.Conn, p)
	if err = errors.Join(err, exit.Without(c.secrets).Err(path.Base(p.Args[0]))); err != nil {
		return fmt.Errorf("setup: %w", err)
	}
	return nil
}

// run runs the command once. Values come from the output as it was, as hiding
// a secret might change a number; all that is kept or shown is without them.
func (c *userCommand) run(
	ctx context.Context, at *target.Endpoint, p agent.Program,
) (workload.Outcome, agent.Exit, error) {
	const keep = 16 << 10
	p.Timeout = c.timeout
	run := &record.ToolRun{Name: path.Base(p.Args[0]), Command: p.Args}
	o := workload.Outcome{Outcome: record.Outcome{Tool: run}}
	exit, err := agent.Run.Call(ctx, at.Conn, p)
	shown := exit.Without(c.secrets)
	run.Output = shown.Output()
	if len(run.Output) > keep {
		run.Output = agent.Gap + strings.ToValidUTF8(run.Output[len(run.Output)-keep:], "")
	}
	if err = errors.Join(err, shown.Err(run.Name)); err != nil {
		return o, exit, err
	}
	values := map[record.MetricName]float64{elapsedMetric: exit.Elapsed.Seconds()}
	for _, r := range c.readers {
		if values[r.Name], err = r.read(exit); err != nil {
			return o, exit, fmt.Errorf("%s: metric %s: %w; its output ends: %s",
				run.Name, r.Name, err, shown.OutputTail())
		}
	}
	o.Values = values
	return o, exit, nil
}
