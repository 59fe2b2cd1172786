package importer

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"tare/internal/importer/sheet"
	"tare/internal/record"
)

var (
	redisTitle   = regexp.MustCompile(`^====== (.+) ======$`)
	redisRate    = regexp.MustCompile(`^(?:(.+): )?(-?[\d.]+|-?inf|-?nan) requests per second(?:, p50=([\d.]+) msec)?`)
	redisOldRow  = regexp.MustCompile(`^"([^"]+)","([\d.]+|inf)"$`) // --csv before Redis 6.2
	redisFailure = regexp.MustCompile(`^(?:Could not connect to Redis.*|Error from server: .*|Error: (?:Server closed|Connection reset).*|(?:ERROR: )?(?:NOAUTH|WRONGPASS) .*)`)

	redisWords = mentions(" requests per second", ": rps=", " parallel clients", `"SET","`, `"GET","`, `"PING_INLINE","`,
		"connect to Redis", "Error from server: ", "NOAUTH ", "WRONGPASS ")

	// redisLatencies maps the titles of the summary and of --csv.
	redisLatencies = map[string]record.MetricName{"avg": record.LatencyMean, "p50": record.LatencyP50, "p99": record.LatencyP99}
)

// A redisReport gathers the tests of redis-benchmark's full, -q and --csv forms.
type redisReport struct {
	tests   []*redisTest
	open    *redisTest // the test whose full report is being read
	titles  []string   // of the latencies in the rows to come
	running string     // a test that has shown progress and no result
	failure string
	tabular bool // it has a header of --csv
}

type redisTest struct {
	Measurement
	requests float64
	threaded bool
	full     bool // the report says whether it was threaded
}

func recogniseRedis(text string) bool {
	_, found := sheet.Find(text, "test", "rps")
	return found == 2 || redisWords(text)
}

func readRedis(text string, out *findings) {
	var r redisReport
	if header, found := sheet.Find(text, "test", "rps"); found == 2 {
		r.tabular = true
		r.readTable(&header, out)
	}
	for line := range lines(text) {
		if r.read(line); len(r.tests) > maxResults {
			break
		}
	}
	r.doubtTimer()
	for _, test := range r.tests {
		switch rate, measured := test.Value(record.Rate); {
		case !measured:
			out.refuse(fmt.Errorf("%s: %w: there is no summary", excerpt(test.Name), errUnfinished))
		case math.IsInf(rate, 0):
			out.refuse(fmt.Errorf("%s: the rate is inf, because the test was over within one tick of the clock; raise -n", excerpt(test.Name)))
		default:
			out.add(test.Measurement)
		}
	}
	if r.failure != "" {
		out.refuse(errors.New(excerpt(r.failure)))
	} else if r.running != "" {
		out.refuse(fmt.Errorf("%s: %w: there are only progress lines", excerpt(r.running), errUnfinished))
	}
}

func (r *redisReport) start(name string) *redisTest {
	test := &redisTest{Measurement: newMeasurement("redis-benchmark", redis)}
	test.Name = name
	test.textParam("op", strings.ToLower(name))
	// A complaint that a result follows was about the server's configuration.
	r.tests, r.open, r.running, r.failure = append(r.tests, test), nil, "", ""
	return test
}

func (r *redisReport) read(line string) {
	switch {
	case strings.Contains(line, ": rps="):
		r.running, _, _ = strings.Cut(line, ": rps=")
	case strings.HasPrefix(line, "====== ") && redisTitle.MatchString(line):
		r.open = r.start(capture(redisTitle, line))
		r.open.full, r.titles = true, nil
	case strings.Contains(line, " requests per second"):
		r.readRate(redisRate.FindStringSubmatch(line))
	case line[0] == '"':
		if m := redisOldRow.FindStringSubmatch(line); m != nil && !r.tabular {
			r.start(m[1]).set(record.Rate, number(m[2]))
		}
	case line[0] >= 'C' && line[0] <= 'W' && redisFailure.MatchString(line):
		r.failure = line
	case r.open != nil:
		r.readDetail(line)
	}
}

func (r *redisReport) readRate(m []string) {
	switch {
	case m == nil:
	case m[1] != "" && m[1] != "throughput summary":
		test := r.start(m[1])
		test.set(record.Rate, number(m[2]))
		test.setKnown(record.LatencyP50, number(m[3])*milli)
	case r.open != nil && len(r.open.Values) == 0:
		r.open.set(record.Rate, number(m[2]))
	}
}

func (r *redisReport) readDetail(line string) {
	fields := strings.Fields(line)
	switch first := number(fields[0]); {
	case strings.Contains(line, " requests completed in "):
		r.open.requests = first
		r.open.count("requests", first)
	case strings.HasSuffix(line, " parallel clients"):
		r.open.countParam("clients", first)
	case strings.HasSuffix(line, " bytes payload"):
		r.open.sizeParam("size", first)
	case line == "keep alive: 0":
		r.open.switchParam("keep-alive", false)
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
func (r *redisReport) readTable(header *sheet.Header, out *findings) {
	rows, err := header.Rows()
	if err != nil {
		out.refuse(err)
	}
	rows = slices.DeleteFunc(rows, func(row sheet.Row) bool { return row.Filled() < 2 })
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
			out.refuse(fmt.Errorf("line %d: %w", row.Line, cmp.Or(err, errors.New("some cells are missing"))))
			continue
		}
		test := r.start(row.Cell("test"))
		test.set(record.Rate, rate)
		for _, column := range header.Names {
			name, wanted := redisLatencies[strings.TrimSuffix(column, "_latency_ms")]
			if latency, err := notation.Number(row.Cell(column)); wanted && err == nil {
				test.setKnown(name, latency*milli)
			} else if wanted {
				out.refuse(fmt.Errorf("line %d: %s: %w", row.Line, column, err))
			}
		}
	}
}

func (t *redisTest) setLatencies(titles, cells []string) {
	for i, title := range titles {
		if name, ok := redisLatencies[title]; ok {
			t.setKnown(name, number(cells[i])*milli)
		}
	}
}

// doubtTimer finds the rates that are steps of a timer: with --threads, a test
// is seen to end only at the next tick. The short forms do not mention threads,
// so there the sign is that every test of the default length ends on a tick.
func (r *redisReport) doubtTimer() {
	const (
		tick, lag       = 0.25, 0.005 // seconds
		defaultRequests = 100_000
		harmless        = 100 * tick
	)
	seconds := func(t *redisTest, requests float64) float64 {
		rate, _ := t.Value(record.Rate)
		return requests / rate
	}
	onTicks := len(r.tests) > 1 && !slices.ContainsFunc(r.tests, func(t *redisTest) bool {
		return t.full || !(math.Mod(seconds(t, defaultRequests)+1e-6, tick) < lag)
	})
	for _, t := range r.tests {
		if t.threaded && seconds(t, t.requests) < harmless || onTicks && seconds(t, defaultRequests) < harmless {
			t.doubt("quantised", "with --threads redis-benchmark rounds its run time up to 250 ms, so this rate is a step of that timer; "+
				"raise -n until each test takes 25 s, or leave --threads out")
		}
	}
}
