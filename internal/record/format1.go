package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"tare/internal/param"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// Files of format 1 declare no meanings, and nor does imported data. This file
// infers them from names, and is the only one that may. Its tables describe the
// last release that wrote format 1, so a new option or workload never joins them.

var format1Options = param.Meanings{
	"context":         {Private: param.ClusterName},
	"namespace":       {Private: param.NamespaceName},
	"client-node":     {Private: param.NodeName},
	"server-node":     {Private: param.NodeName},
	"node-selector":   {Private: param.Labels},
	"client-selector": {Private: param.Labels},
	"server-selector": {Private: param.Labels},
	"image":           {Private: param.ImageName},
	"pod-template":    {Private: param.FilePath},
	"client":          {Private: param.HostName},
	"server":          {Private: param.HostName},
	"client-address":  {Private: param.Address},
	"server-address":  {Private: param.Address},
	"config":          {Private: param.FilePath, About: param.Network},
	"bin":             {Private: param.FilePath, About: param.Network},
	"dir":             {Private: param.FilePath, About: param.Storage},
	"disk":            {About: param.Storage},
	"mtu":             {About: param.MTU},
	"pod-mtu":         {About: param.MTU},
	"link":            {About: param.Link},
	"offload":         {About: param.Link},
	"congestion":      {About: param.Congestion},
	"cpu":             {About: param.Placement},
	"ssbd":            {About: param.Kernel},
	"subnet":          {About: param.Network},
	"filter":          {About: param.Network},
	"balancer":        {About: param.Network},
	"services":        {About: param.Network},
	"shortcut":        {About: param.Network},
	"encrypt":         {About: param.Network},
	"plugin-timeout":  {About: param.Network},
}

const format1OptionDefaults = "mtu=1500 offload=true cpu=one congestion=cubic plugin-timeout=10s pairs=1"

var format1Params = param.Meanings{
	"duration": {About: param.Timing},
	"warmup":   {About: param.Timing},
	"engine":   {About: param.Engine},
	"peer":     {About: param.Engine},
	"image":    {Private: param.ImageName},
	"job":      {Private: param.FilePath},
}

var format1Kinds = map[string]struct {
	noun     string
	loads    vocab.Resource
	defaults string
}{
	"tcp-stream": {"TCP", vocab.Network, "size=128KiB streams=1 direction=forward engine=builtin"},
	"udp-stream": {"UDP", vocab.Network, "size=1200B engine=builtin"},
	"tcp-rr":     {"TCP request", vocab.Network, "size=100B engine=builtin"},
	"udp-rr":     {"UDP request", vocab.Network, "size=100B engine=builtin"},
	"tcp-crr":    {"TCP connection", vocab.Network, "size=100B engine=builtin"},
	"attach":     {"", vocab.Network, ""},
	"http": {
		"HTTP", vocab.Network,
		"connections=16 offered=max keep-alive=true tls=false size=1KiB server=builtin engine=builtin",
	},
	"dns":           {"DNS", vocab.Network, "offered=500/s transport=udp names=service connections=16 engine=builtin"},
	"redis":         {"", vocab.Network, "op=get size=1000B clients=50 pipeline=1"},
	"http-download": {"", vocab.Network, "size=64MiB"},
	"ftp":           {"FTP", vocab.Network, "size=64MiB"},
	"scp":           {"SCP", vocab.Network, "size=64MiB cipher=chacha20-poly1305@openssh.com"},
	"disk": {
		"", vocab.Storage,
		"pattern=randread block=4KiB depth=1 jobs=1 size=1GiB direct=true async=true fsync=false engine=builtin",
	},
	"cpu":            {"CPU", vocab.Compute, "task=integer threads=1"},
	"memory":         {"", vocab.Compute, "task=bandwidth size=512MiB threads=1"},
	"syscall":        {"", vocab.Compute, ""},
	"context-switch": {"", vocab.Compute, ""},
	"page-fault":     {"", vocab.Compute, ""},
	"spawn":          {"", vocab.Compute, ""},
	"command":        {"", vocab.AnyResource, "timeout=1m0s"},
	"api":            {"API", vocab.ControlPlane, "resource=pods verb=create objects=10 concurrency=1"},
	"authz":          {"", vocab.ControlPlane, "review=self concurrency=1"},
	"api-proxy":      {"", vocab.ControlPlane, "concurrency=1"},
	"pod-start":      {"", vocab.ControlPlane, "pods=3 service=true"},
	"burst":          {"", vocab.ControlPlane, "apps=50"},
	"schedule":       {"", vocab.ControlPlane, "nodes=1000 tenants=100"},
}

var format1Help = map[MetricName]string{
	"cpu-client": "The load generator's CPU time for each good reply. " +
		"cpu-server and cpu-proxy are those of the server and of HAProxy.",
	"errors": "The fraction of requests whose reply was an error, wrong or cut short. " +
		"They add to neither rate nor latency.",
}

var format1Flags = map[string]param.Identity{
	"--context": param.ClusterName, "--namespace": param.NamespaceName, "-n": param.NamespaceName,
	"--kubeconfig": param.FilePath,
}

// upgrade turns a line of format 1 into what format 2 would hold. It returns an
// empty line for one that format 2 would not hold.
func (r *Run) upgrade(line Line) Line {
	switch {
	case line.Header != nil && line.Header.Format == 1:
		line.Header.Plan.InferMeanings()
		line.Header.Plan.enginesToVariants()
		line.Header.Private = privateArguments(line.Header.Command)
	case r.Format != 1:
	case line.Check != nil && line.Check.Check == "encryption":
		line.Check.Proves = vocab.Encryption
	case line.Skip != nil:
		line.Skip.Kind, _, _ = strings.Cut(line.Skip.Workload, ",")
	case line.Trial != nil:
		r.Plan.Workload(line.Trial.Workload).upgradeTrial(line.Trial)
		line.Trial.Nodes = r.nodesOfFormat1(line.Trial)
	}
	if r.Format == 1 && r.Plan.isFormat1Calibration() {
		return enginesToSubject(line, r.Plan.Subjects[0].Name)
	}
	return line
}

// InferMeanings gives a plan that declares no meanings those that its names had in format 1.
func (p *Plan) InferMeanings() {
	for i := range p.Subjects {
		s := &p.Subjects[i]
		s.Meanings = meaningsIn(format1Options, format1OptionDefaults, s.Options)
		if s.Kind == "kubernetes" {
			s.Cluster = cmp.Or(s.Options["context"].String(), "in-cluster")
		}
		s.MaxLoad, _ = unit.ParseBitRate(s.Options["max-load"].String()) // It is 0 where the option is absent.
	}
	for i := range p.Workloads {
		w := &p.Workloads[i]
		kind := format1Kinds[w.Kind]
		w.Noun, w.Loads, w.Shown = kind.noun, kind.loads, shownIn(*w)
		w.Meanings = meaningsIn(format1Params, kind.defaults, w.Params)
		for j := range w.Metrics {
			m := &w.Metrics[j]
			w.inferMetric(m)
			m.PerRun = w.Kind == "command" && (m.Role == ProcessCPU || m.Role == SystemCPU)
		}
	}
}

func meaningsIn(table param.Meanings, defaults string, values param.Values) param.Meanings {
	meanings := param.Meanings{}
	for name, value := range values {
		meaning := table[name]
		meaning.IsDefault = slices.Contains(strings.Fields(defaults), name+"="+value.String())
		meanings[name] = meaning
	}
	return meanings
}

// shownIn lists the parameters that a workload's ID spells out, in its order.
func shownIn(w Workload) []string {
	position := func(name string) int { return strings.Index(w.ID+",", ","+name+"="+w.Params[name].String()+",") }
	shown := slices.DeleteFunc(w.Params.Names(), func(name string) bool { return position(name) < 0 })
	slices.SortFunc(shown, func(a, b string) int { return position(a) - position(b) })
	return shown
}

func (w *Workload) inferMetric(m *Metric) {
	known := m.Name.Metric()
	w.inferQuantile(m)
	m.Role, m.Limit, m.Words, m.IsAmount, m.Help = known.Role, known.Limit, known.Words, known.IsAmount, known.Help
	switch {
	case m.Name == Throughput && w.Params["direction"].String() == "both":
		m.Limit = DuplexLimit
	case m.Name == Bandwidth && w.Loads == vocab.Storage:
		m.Limit = DiskBandwidthLimit
	case m.Quantile > 0 && w.Kind == "redis":
		m.Step = 8e-6
	case m.Help == "":
		m.Help = format1Help[m.Name]
	}
}

// privateArguments finds the private values in a command: those of flags, and of subjects' and workloads' settings.
func privateArguments(command []string) map[string]param.Identity {
	private := map[string]param.Identity{}
	for i, arg := range command {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(command) {
			value = command[i+1]
		}
		private[value] = cmp.Or(private[value], format1Flags[flag])
		meanings := map[string]param.Meanings{"--subject": format1Options, "--workload": format1Params}[flag]
		// The first part is the kind, perhaps with a name.
		for _, setting := range strings.Split(value, ",")[1:] {
			name, value, _ := strings.Cut(setting, "=")
			private[value] = cmp.Or(private[value], meanings[name].Private)
		}
	}
	maps.DeleteFunc(private, func(_ string, identity param.Identity) bool { return identity == "" })
	return private
}

// isFormat1Calibration reports whether the workloads name a reference tool as their peer.
func (p *Plan) isFormat1Calibration() bool {
	return len(p.Subjects) > 0 && len(p.Workloads) > 0 && p.Workloads[0].Params["peer"].String() != ""
}

// enginesToVariants recasts a calibration. Format 1 gave each engine a copy of
// the one subject, under the engine's name, and did not keep the subject's own.
func (p *Plan) enginesToVariants() {
	if !p.isFormat1Calibration() {
		return
	}
	p.Subjects = p.Subjects[:1]
	p.Subjects[0].Name = p.Subjects[0].Kind
	for i := range p.Workloads {
		w := &p.Workloads[i]
		for _, engine := range []string{w.Params["peer"].String(), "builtin"} {
			w.Variants = append(w.Variants, Variant{Name: engine, Params: param.Values{"engine": param.Text(engine)}})
		}
		for j, c := range w.Cells {
			w.Cells[j] = Cell{Subject: p.Subjects[0].Name, Path: c.Path, Variant: c.Subject}
		}
	}
}

// enginesToSubject moves a line of a calibration from an engine to the subject.
// Of the lines that were written once for each engine, it keeps the built-in probe's.
func enginesToSubject(line Line, subject string) Line {
	var name *string
	switch {
	case line.Trial != nil:
		line.Trial.Subject, line.Trial.Variant = subject, line.Trial.Subject
		return line
	case line.Environment != nil:
		name = &line.Environment.Subject
	case line.Idle != nil:
		name = &line.Idle.Subject
	case line.CNI != nil:
		name = &line.CNI.Subject
	default:
		return line
	}
	if *name != "builtin" {
		return Line{}
	}
	*name = subject
	return line
}
