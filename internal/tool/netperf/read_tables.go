package netperf

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"tare/internal/tool/output"
)

// selectorByTitle maps the column titles of -o and -O to the selectors that -k prints.
var selectorByTitle = map[string]string{
	"Throughput":                           "THROUGHPUT",
	"Throughput Units":                     "THROUGHPUT_UNITS",
	"Transaction Rate Tran/s":              "TRANSACTION_RATE",
	"Round Trip Latency usec/tran":         "RT_LATENCY",
	"Mean Latency Microseconds":            "MEAN_LATENCY",
	"50th Percentile Latency Microseconds": "P50_LATENCY",
	"99th Percentile Latency Microseconds": "P99_LATENCY",
	"Request Size Bytes":                   "REQUEST_SIZE",
	"Response Size Bytes":                  "RESPONSE_SIZE",
	"Initial Burst Requests":               "BURST_SIZE",
	"Protocol":                             "PROTOCOL",
	"Direction":                            "DIRECTION",
	"Local Send Size":                      "LOCAL_SEND_SIZE",
	"Remote Send Size":                     "REMOTE_SEND_SIZE",
	"Local Send Calls":                     "LOCAL_SEND_CALLS",
	"Remote Recv Calls":                    "REMOTE_RECV_CALLS",
	"Local Send Throughput":                "LOCAL_SEND_THROUGHPUT",
	"Remote Send Throughput":               "REMOTE_SEND_THROUGHPUT",
	"Local Recv Throughput":                "LOCAL_RECV_THROUGHPUT",
	"Remote Recv Throughput":               "REMOTE_RECV_THROUGHPUT",
	"Local Transport Retransmissions":      "LOCAL_TRANSPORT_RETRANS",
	"Remote Transport Retransmissions":     "REMOTE_TRANSPORT_RETRANS",
}

var (
	keyPattern = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)
	// rowEndPattern matches the end of a classic row, whose last number has two decimals or more.
	rowEndPattern = regexp.MustCompile(`(?:\.\d\d+|nan|inf)$`)
	wordPattern   = regexp.MustCompile(`\S+`)

	errMixedResults = errors.New("one banner has several results, so processes wrote at once or -P 0 hid their " +
		"banners; give each a file of its own")
)

// fields reads the result in whichever of netperf's four forms it is.
func (t *testReport) fields() (selectors, error) {
	fields, err := readKeys(t.body)
	switch {
	case err != nil || fields["THROUGHPUT"]+fields["TRANSACTION_RATE"] != "":
		return fields, err
	case t.name == "" && !slices.ContainsFunc(t.body, isTitles):
		return nil, errNotNetperf
	case fields["MEAN_LATENCY"]+fields["P50_LATENCY"]+fields["P99_LATENCY"]+fields["REMOTE_RECV_THROUGHPUT"] != "":
		return fields, nil
	}
	body := slices.DeleteFunc(slices.Clone(t.body), func(line string) bool { return strings.HasPrefix(line, "!!!") })
	row := slices.IndexFunc(body, isRow)
	switch {
	case len(body) == 0:
		return nil, fmt.Errorf("%w: there is no result after the banner", output.ErrKilled)
	case row < 0:
		return nil, fmt.Errorf("%w: there is no result after the banner", output.ErrUnfinished)
	case row == 0:
		return nil, errors.New("the result has no header, so its unit is unknown; run netperf without -v 0")
	case isClassicHeader(body[row-1]):
		return readClassic(body[row-1], body[row:])
	case row+1 < len(body) && isRow(body[row+1]):
		return nil, errMixedResults
	case strings.Contains(body[row], ","):
		return readCSV(body[:row], body[row])
	}
	return readColumns(body[max(0, row-4):row], body[row]), nil
}

func isClassicHeader(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "bytes ") }

// titlesPattern matches the words of a header that only netperf prints.
var titlesPattern = regexp.MustCompile(`^ *bytes .* secs\.? |Latency Microseconds(?:,|$)|` +
	`(?:^|  |Microseconds )Microseconds(?: |$)|Throughput Units(?:,|$)|^ *Throughput +Throughput`)

var hasTitleWords = output.Mentions(" secs", "Microseconds", "Throughput")

func isTitles(line string) bool { return hasTitleWords(line) && titlesPattern.MatchString(line) }

// isRow tells values from titles and from messages that hold a number.
func isRow(line string) bool {
	fields := strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ' ' })
	numbers := 0
	for _, field := range fields {
		if !math.IsNaN(output.Number(field)) {
			numbers++
		}
	}
	return numbers > 0 && 3*numbers >= len(fields) && !strings.Contains(line, ": ")
}

func readKeys(body []string) (selectors, error) {
	fields := selectors{}
	for _, line := range body {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && keyPattern.MatchString(key) {
			if _, again := fields[key]; again && key == "THROUGHPUT" {
				return nil, errMixedResults
			}
			fields[key] = value
		}
	}
	return fields, nil
}

// readCSV joins a header that was wrapped on its way.
func readCSV(header []string, row string) (selectors, error) {
	hasTitles := func(line string) bool { return strings.Contains(line, ",") && !strings.Contains(line, ": ") }
	first := max(0, slices.IndexFunc(header, hasTitles))
	titles, values := strings.Split(strings.Join(header[first:], " "), ","), strings.Split(row, ",")
	// Only the command line, which comes last, may hold commas of its own.
	if len(values) < len(titles) || len(values) > len(titles) && !strings.Contains(row, `"`) {
		return nil, fmt.Errorf("damaged output: %d titles over %d values", len(titles), len(values))
	}
	fields := selectors{}
	for i, title := range titles {
		fields[selectorByTitle[strings.TrimSpace(title)]] = strings.TrimSpace(values[i])
	}
	return fields, nil
}

// readColumns reads -O, whose titles run down over each value.
func readColumns(header []string, row string) selectors {
	fields := selectors{}
	cells := wordPattern.FindAllStringIndex(row, -1)
	for i, cell := range cells {
		end := math.MaxInt
		if i+1 < len(cells) {
			end = cells[i+1][0]
		}
		var words []string
		for _, line := range header {
			words = append(words, strings.Fields(line[min(cell[0], len(line)):min(end, len(line))])...)
		}
		fields[selectorByTitle[strings.Join(words, " ")]] = row[cell[0]:cell[1]]
	}
	return fields
}

// readClassic reads the fixed tables. Their last header line shows the
// layout, and -c and -C only add columns after the result.
func readClassic(unitsLine string, rows []string) (selectors, error) {
	units := strings.Fields(strings.NewReplacer("per sec", "Trans/s", "% ", "%").Replace(unitsLine))
	cells := strings.Fields(rows[0])
	if len(cells) < max(5, len(units)) || len(units) < 5 || !rowEndPattern.MatchString(rows[0]) {
		return nil, fmt.Errorf("%w: the line of results is cut off", output.ErrUnfinished)
	}
	whole := 0
	for _, row := range rows {
		if strings.HasPrefix(row, "Alignment") {
			break
		}
		if isRow(row) && len(strings.Fields(row)) == len(cells) {
			whole++
		}
	}
	switch {
	case whole > 1:
		return nil, errMixedResults
	case units[3] == "secs.":
		return selectors{
			"LOCAL_SEND_SIZE": cells[2], "REMOTE_SEND_SIZE": cells[2],
			"THROUGHPUT": cells[4], "THROUGHPUT_UNITS": units[4],
		}, nil
	case len(units) < 6:
		return nil, errors.New("a table that tare does not know")
	case units[3] == "#":
		return readDatagrams(units[5], cells, rows[1:])
	}
	fields := selectors{
		"REQUEST_SIZE": cells[2], "RESPONSE_SIZE": cells[3], "THROUGHPUT": cells[5], "THROUGHPUT_UNITS": units[5],
	}
	i := slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, "usec/Tran") })
	if i >= 0 && i+1 < len(rows) {
		if detail := strings.Fields(rows[i+1]); len(detail) > 5 {
			fields["RT_LATENCY"] = detail[4]
		}
	}
	return fields, nil
}

// readDatagrams reads UDP_STREAM, which has a row for each end.
func readDatagrams(units string, sender, rest []string) (selectors, error) {
	var receiver []string
	if len(rest) > 0 {
		receiver = strings.Fields(rest[0])
	}
	if len(receiver) != len(sender)-2 || !rowEndPattern.MatchString(rest[0]) {
		return nil, fmt.Errorf("%w: the receiver's line is missing or cut off", output.ErrUnfinished)
	}
	return selectors{
		"LOCAL_SEND_SIZE": sender[1], "LOCAL_SEND_CALLS": sender[3], "LOCAL_SEND_THROUGHPUT": sender[5],
		"REMOTE_RECV_CALLS": receiver[2], "THROUGHPUT": receiver[3], "THROUGHPUT_UNITS": units,
	}, nil
}
