package foreign

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"tare/internal/record"
)

var (
	redisTitle   = regexp.MustCompile(`^====== (.+) ======$`)
	redisRate    = regexp.MustCompile(`^(?:(.+): )?(-?[\d.]+|-?inf|-?nan) requests per second(?:, p50=([\d.]+) msec)?`)
	redisCSVRow  = regexp.MustCompile(`^".+","(?:[\d.]+|inf)"$`)
	redisFailure = regexp.MustCompile(`^(?:Could not connect to Redis.*|Error from server: .*|Error: (?:Server closed|Connection reset).*|(?:ERROR: )?(?:NOAUTH|WRONGPASS) .*)`)

	recogniseRedis = mentions(" requests per second", ": rps=", " parallel clients", `"test","rps"`, `"SET","`, `"GET","`, `"PING_INLINE","`,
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
}

type redisTest struct {
	Measurement
	requests float64
	threaded bool
	full     bool // the report says whether it was threaded
}

func readRedis(text string, out *findings) {
	var r redisReport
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
		r.readCSV(line)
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

// readCSV reads a row of --csv, which before Redis 6.2 has no header and only the rate.
func (r *redisReport) readCSV(line string) {
	cells, err := csv.NewReader(strings.NewReader(line)).Read()
	switch {
	case err != nil && r.titles != nil:
		r.running = line
	case err != nil || len(cells) < 2:
	case cells[0] == "test" && cells[1] == "rps":
		r.titles = cells
	case len(cells) == len(r.titles), r.titles == nil && len(cells) == 2 && redisCSVRow.MatchString(line):
		test := r.start(cells[0])
		test.set(record.Rate, number(cells[1]))
		test.setLatencies(r.titles, cells)
	}
}

func (t *redisTest) setLatencies(titles, cells []string) {
	for i, title := range titles {
		if name, ok := redisLatencies[strings.TrimSuffix(title, "_latency_ms")]; ok {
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
