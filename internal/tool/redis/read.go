package redis

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/tool/output/sheet"
)

// Format reads redis-benchmark's full, -q and --csv reports.
var Format = output.Format{
	Name:      "redis-benchmark",
	Recognise: recognise,
	Read:      read,
	Program:   &output.Program{Names: []string{"redis-benchmark"}, Describe: describeCommand, ManyResults: true},
}

var (
	loadSettings = []output.Setting{
		{Option: "c", Trait: "clients", Default: "50"}, {Option: "d", Trait: "size", Default: "3"},
		{Option: "P", Trait: "pipeline", Default: "1"}, {Option: "r", Trait: "keys", Default: "1"},
		{Option: "k", Trait: "keep-alive", Default: "1"},
	}
	setupSettings = []output.Setting{
		{Option: "threads", Trait: "threads", Default: "0"}, {Option: "tls", Trait: "tls", Default: "off"},
	}
)

func describeCommand(args []string) (record.Traits, bool) {
	o, _ := output.ParseOptions(args, "hpsacndkrPtu", nil)
	traits := output.TraitsOf(o, loadSettings, setupSettings)
	traits.Setup[output.Target] = cmp.Or(o["s"], output.Endpoint(cmp.Or(o["h"], "127.0.0.1"), o["p"]))
	return traits, !o.Has("help") && !o.Has("version")
}

// ReadOutput reads what one run of redis-benchmark printed.
func ReadOutput(printed string) (output.Measurement, error) { return Format.ReadOne(printed) }

var (
	titlePattern = regexp.MustCompile(`^====== (.+) ======$`)
	ratePattern  = regexp.MustCompile(`^(?:(.+): )?(-?[\d.]+|-?inf|-?nan) requests per second` +
		`(?:, p50=([\d.]+) msec)?`)
	oldRowPattern  = regexp.MustCompile(`^"([^"]+)","([\d.]+|inf)"$`) // --csv before Redis 6.2
	failurePattern = regexp.MustCompile(`^(?:Could not connect to Redis.*|Error from server: .*|` +
		`Error: (?:Server closed|Connection reset).*|(?:ERROR: )?(?:NOAUTH|WRONGPASS) .*)`)

	hasReportWords = output.Mentions(" requests per second", " requests completed in ", ": rps=", " parallel clients",
		`"SET","`, `"GET","`, `"PING_INLINE","`, "connect to Redis", "Error from server: ", "NOAUTH ", "WRONGPASS ")

	// latencyByTitle maps the titles of the summary and of --csv.
	latencyByTitle = map[string]record.MetricName{
		"avg": record.LatencyMean, "p50": record.LatencyP50, "p99": record.LatencyP99,
	}
)

// A report gathers the tests of redis-benchmark's full, -q and --csv forms.
type report struct {
	tests   []*testResult
	open    *testResult // the test whose full report is being read
	titles  []string    // of the latencies in the rows to come
	running string      // a test that has shown progress and no result
	failure string
	tabular bool // it has a header of --csv
}

type testResult struct {
	output.Measurement
	requests float64
	threaded bool
	full     bool // the report says whether it was threaded
}

func recognise(text string) bool {
	_, found := sheet.Find(text, "test", "rps")
	return found == 2 || hasReportWords(text)
}

func read(text string, out *output.Results) {
	var r report
	if header, found := sheet.Find(text, "test", "rps"); found == 2 {
		r.tabular = true
		r.readTable(&header, out)
	}
	for line := range output.Lines(text) {
		r.read(line)
		if len(r.tests) > output.MaxResults {
			break
		}
	}
	r.doubtQuantised()
	for _, test := range r.tests {
		switch rate, measured := test.Value(record.Rate); {
		case !measured:
			out.Refuse(fmt.Errorf("%s: %w: there is no summary", output.Excerpt(test.Name), output.ErrUnfinished))
		case math.IsInf(rate, 0):
			out.Refuse(fmt.Errorf("%s: %w", output.Excerpt(test.Name),
				output.Failure("the rate is inf, because the test was over within one tick of the clock; raise -n")))
		default:
			out.Add(test.Measurement)
		}
	}
	if r.failure != "" {
		out.Refuse(output.Failure(r.failure))
	} else if r.running != "" {
		out.Refuse(fmt.Errorf("%s: %w: there are only progress lines", output.Excerpt(r.running), output.ErrKilled))
	}
}

func (r *report) start(name string) *testResult {
	test := &testResult{Measurement: output.NewMeasurement("redis-benchmark", output.Redis)}
	test.Name = name
	test.SetTextParam("op", strings.ToLower(name))
	// A complaint that a result follows was about the server's configuration.
	r.tests, r.open, r.running, r.failure = append(r.tests, test), nil, "", ""
	return test
}

func (r *report) read(line string) {
	switch {
	case strings.Contains(line, ": rps="):
		r.running, _, _ = strings.Cut(line, ": rps=")
	case strings.HasPrefix(line, "====== ") && titlePattern.MatchString(line):
		r.open = r.start(output.Capture(titlePattern, line))
		r.open.full, r.titles = true, nil
	case strings.Contains(line, " requests per second"):
		r.readRate(ratePattern.FindStringSubmatch(line))
	case line[0] == '"':
		if m := oldRowPattern.FindStringSubmatch(line); m != nil && !r.tabular {
			r.start(m[1]).Set(record.Rate, output.Number(m[2]))
		}
	case line[0] >= 'C' && line[0] <= 'W' && failurePattern.MatchString(line):
		r.failure = line
	case r.open != nil:
		r.readDetail(line)
	}
}

func (r *report) readRate(m []string) {
	switch {
	case m == nil:
	case m[1] != "" && m[1] != "throughput summary":
		test := r.start(m[1])
		test.Set(record.Rate, output.Number(m[2]))
		test.SetKnown(record.LatencyP50, output.Number(m[3])*output.Milli)
	case r.open != nil && len(r.open.Values) == 0:
		r.open.Set(record.Rate, output.Number(m[2]))
	}
}

func (r *report) readDetail(line string) {
	fields := strings.Fields(line)
	switch first := output.Number(fields[0]); {
	case strings.Contains(line, " requests completed in "):
		r.open.requests = first
		r.open.SetCount("requests", first)
	case strings.HasSuffix(line, " parallel clients"):
		r.open.SetCountParam("clients", first)
	case strings.HasSuffix(line, " bytes payload"):
		r.open.SetSizeParam("size", first)
	case line == "keep alive: 0":
		r.open.SetBoolParam("keep-alive", false)
	case line == "multi-thread: yes":
		r.open.threaded = true
	case fields[0] == "avg":
		r.titles = fields
	case len(fields) == len(r.titles):
		r.open.setLatencies(r.titles, fields)
		r.open, r.titles = nil, nil
	}
}

// readTable reads --csv, which a spreadsheet may have saved again.
func (r *report) readTable(header *sheet.Header, out *output.Results) {
	rows, err := header.Rows()
	if err != nil {
		out.Refuse(err)
	}
	rows = slices.DeleteFunc(rows, func(row sheet.Row) bool {
		return row.Filled() < 2 || sheet.IsTotal(row.Cell("test"))
	})
	var numbers []string
	for _, row := range rows {
		numbers = append(numbers, row.Cell("rps"), row.Cell("avg_latency_ms"))
	}
	notation := header.Notation(numbers)
	for _, row := range rows {
		rate, err := notation.Number(row.Cell("rps"))
		switch {
		case row.Cell("rps") == "inf":
			rate = math.Inf(1)
		case err != nil || row.Filled() < header.Filled():
			out.Refuse(fmt.Errorf("line %d: %w", row.Line, cmp.Or(err, errors.New("some cells are missing"))))
			continue
		}
		test := r.start(row.Cell("test"))
		test.Set(record.Rate, rate)
		for _, column := range header.Names {
			name, wanted := latencyByTitle[strings.TrimSuffix(strings.ReplaceAll(column, " ", "_"), "_latency_ms")]
			if latency, err := notation.Number(row.Cell(column)); wanted && err == nil {
				test.SetKnown(name, latency*output.Milli)
			} else if wanted {
				out.Refuse(fmt.Errorf("line %d: %s: %w", row.Line, column, err))
			}
		}
	}
}

func (t *testResult) setLatencies(titles, cells []string) {
	for i, title := range titles {
		if name, ok := latencyByTitle[title]; ok {
			t.SetKnown(name, output.Number(cells[i])*output.Milli)
		}
	}
}

// doubtQuantised finds the rates that are steps of a timer: with --threads, a test
// is seen to end only at the next tick. The short forms do not mention threads,
// so there the sign is that every test of the default length ends on a tick.
func (r *report) doubtQuantised() {
	const (
		tick, lag       = 0.25, 0.005 // seconds
		defaultRequests = 100_000
		harmless        = 100 * tick
	)
	seconds := func(t *testResult, requests float64) float64 {
		rate, _ := t.Value(record.Rate)
		return requests / rate
	}
	onTicks := len(r.tests) > 1 && !slices.ContainsFunc(r.tests, func(t *testResult) bool {
		return t.full || !(math.Mod(seconds(t, defaultRequests)+1e-6, tick) < lag)
	})
	for _, t := range r.tests {
		if t.threaded && seconds(t, t.requests) < harmless || onTicks && seconds(t, defaultRequests) < harmless {
			t.AddDoubt("quantised", "with --threads redis-benchmark rounds its run time up to 250 ms, "+
				"so this rate is a step of that timer; "+
				"raise -n until each test takes 25 s, or leave --threads out")
		}
	}
}
