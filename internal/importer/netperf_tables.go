package importer

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
)

// netperfTitles maps the column titles of -o and -O to the selectors that -k prints.
var netperfTitles = map[string]string{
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
	netperfKey = regexp.MustCompile(`^[A-Z][A-Z0-9_]+$`)
	// netperfWhole matches the end of a classic row, whose last number has two decimals or more.
	netperfWhole = regexp.MustCompile(`(?:\.\d\d+|nan|inf)$`)
	netperfWord  = regexp.MustCompile(`\S+`)

	errNetperfMixed = errors.New("one banner has several results, so processes wrote at once or -P 0 hid their banners; give each a file of its own")
)

// fields reads the result in whichever of netperf's four forms it is.
func (t *netperfTest) fields() (netperfFields, error) {
	fields, err := netperfKeys(t.body)
	switch {
	case err != nil || fields["THROUGHPUT"]+fields["TRANSACTION_RATE"] != "":
		return fields, err
	case t.name == "":
		return nil, errNoNetperf
	case fields["MEAN_LATENCY"]+fields["P50_LATENCY"]+fields["P99_LATENCY"]+fields["REMOTE_RECV_THROUGHPUT"] != "":
		return fields, nil
	}
	body := slices.DeleteFunc(slices.Clone(t.body), func(line string) bool { return strings.HasPrefix(line, "!!!") })
	row := slices.IndexFunc(body, isNetperfRow)
	switch {
	case row < 0:
		return nil, fmt.Errorf("%w: there is no result after the banner", errUnfinished)
	case row == 0:
		return nil, errors.New("the result has no header, so its unit is unknown; run netperf without -v 0")
	case isClassicHeader(body[row-1]):
		return netperfClassic(body[row-1], body[row:])
	case row+1 < len(body) && isNetperfRow(body[row+1]):
		return nil, errNetperfMixed
	case strings.Contains(body[row], ","):
		return netperfCSV(body[:row], body[row])
	}
	return netperfColumns(body[max(0, row-4):row], body[row]), nil
}

func isClassicHeader(line string) bool { return strings.HasPrefix(line, "bytes ") }

// isNetperfRow tells values from titles and from messages that hold a number.
func isNetperfRow(line string) bool {
	fields := strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ' ' })
	numbers := 0
	for _, field := range fields {
		if !math.IsNaN(number(field)) {
			numbers++
		}
	}
	return numbers > 0 && 3*numbers >= len(fields) && !strings.Contains(line, ": ")
}

func netperfKeys(body []string) (netperfFields, error) {
	fields := netperfFields{}
	for _, line := range body {
		if key, value, ok := strings.Cut(line, "="); ok && netperfKey.MatchString(key) {
			if _, again := fields[key]; again && key == "THROUGHPUT" {
				return nil, errNetperfMixed
			}
			fields[key] = value
		}
	}
	return fields, nil
}

// netperfCSV joins a header that was wrapped on its way.
func netperfCSV(header []string, row string) (netperfFields, error) {
	first := max(0, slices.IndexFunc(header, func(line string) bool { return strings.Contains(line, ",") && !strings.Contains(line, ": ") }))
	titles, values := strings.Split(strings.Join(header[first:], " "), ","), strings.Split(row, ",")
	// Only the command line, which comes last, may hold commas of its own.
	if len(values) < len(titles) || len(values) > len(titles) && !strings.Contains(row, `"`) {
		return nil, fmt.Errorf("damaged output: %d titles over %d values", len(titles), len(values))
	}
	fields := netperfFields{}
	for i, title := range titles {
		fields[netperfTitles[strings.TrimSpace(title)]] = strings.TrimSpace(values[i])
	}
	return fields, nil
}

// netperfColumns reads -O, whose titles run down over each value.
func netperfColumns(header []string, row string) netperfFields {
	fields := netperfFields{}
	cells := netperfWord.FindAllStringIndex(row, -1)
	for i, cell := range cells {
		end := math.MaxInt
		if i+1 < len(cells) {
			end = cells[i+1][0]
		}
		var words []string
		for _, line := range header {
			words = append(words, strings.Fields(line[min(cell[0], len(line)):min(end, len(line))])...)
		}
		fields[netperfTitles[strings.Join(words, " ")]] = row[cell[0]:cell[1]]
	}
	return fields
}

// netperfClassic reads the fixed tables. Their last header line shows the
// layout, and -c and -C only add columns after the result.
func netperfClassic(unitsLine string, rows []string) (netperfFields, error) {
	units := strings.Fields(strings.NewReplacer("per sec", "Trans/s", "% ", "%").Replace(unitsLine))
	cells := strings.Fields(rows[0])
	if len(cells) < max(5, len(units)) || len(units) < 5 || !netperfWhole.MatchString(rows[0]) {
		return nil, fmt.Errorf("%w: the line of results is cut off", errUnfinished)
	}
	whole := 0
	for _, row := range rows {
		if strings.HasPrefix(row, "Alignment") {
			break
		}
		if isNetperfRow(row) && len(strings.Fields(row)) == len(cells) {
			whole++
		}
	}
	switch {
	case whole > 1:
		return nil, errNetperfMixed
	case units[3] == "secs.":
		return netperfFields{"LOCAL_SEND_SIZE": cells[2], "REMOTE_SEND_SIZE": cells[2], "THROUGHPUT": cells[4], "THROUGHPUT_UNITS": units[4]}, nil
	case len(units) < 6:
		return nil, errors.New("a table that tare does not know")
	case units[3] == "#":
		return netperfDatagrams(units[5], cells, rows[1:])
	}
	fields := netperfFields{"REQUEST_SIZE": cells[2], "RESPONSE_SIZE": cells[3], "THROUGHPUT": cells[5], "THROUGHPUT_UNITS": units[5]}
	if i := slices.IndexFunc(rows, func(row string) bool { return strings.Contains(row, "usec/Tran") }); i >= 0 && i+1 < len(rows) {
		if detail := strings.Fields(rows[i+1]); len(detail) > 5 {
			fields["RT_LATENCY"] = detail[4]
		}
	}
	return fields, nil
}

// netperfDatagrams reads UDP_STREAM, which has a row for each end.
func netperfDatagrams(units string, sender, rest []string) (netperfFields, error) {
	var receiver []string
	if len(rest) > 0 {
		receiver = strings.Fields(rest[0])
	}
	if len(receiver) != len(sender)-2 || !netperfWhole.MatchString(rest[0]) {
		return nil, fmt.Errorf("%w: the receiver's line is missing or cut off", errUnfinished)
	}
	return netperfFields{
		"LOCAL_SEND_SIZE": sender[1], "LOCAL_SEND_CALLS": sender[3], "LOCAL_SEND_THROUGHPUT": sender[5],
		"REMOTE_RECV_CALLS": receiver[2], "THROUGHPUT": receiver[3], "THROUGHPUT_UNITS": units,
	}, nil
}
