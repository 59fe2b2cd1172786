package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/tool/output"
	"tare/internal/tool/output/sheet"
	"tare/internal/unit"
	"tare/internal/vocab"
)

// maxMetrics bounds the metrics of one workload in a table.
const maxMetrics = 200

var (
	paramSeparator = regexp.MustCompile(`[ ,;]+([\w.-]+) ?= ?`)
	strayWords     = regexp.MustCompile(`^\d\S* `) // after a number
	// unwanted names the metrics whose rate is better when lower.
	unwanted = regexp.MustCompile(`error|fail|drop|los[st]|retrans|timeout|miss|fault`)
)

// tableValue reads a row's metric and number.
func tableValue(row sheet.Row, notation sheet.Notation) (output.Value, error) {
	number, err := notation.Number(valueText(row))
	if err != nil {
		return output.Value{}, fmt.Errorf("value %s", output.Excerpt(err.Error()))
	}
	known := tableMetric(row.Cell("metric"))
	better := vocab.Direction(strings.TrimSuffix(strings.ToLower(row.Cell("better")), " is better"))
	if better != "" && better != vocab.Higher && better != vocab.Lower {
		return output.Value{}, fmt.Errorf("better %q: want higher or lower", output.Excerpt(row.Cell("better")))
	}
	u, err := tableUnit(row.Cell("unit"), known, better)
	if err != nil {
		return output.Value{}, err
	}
	v := output.Value{Metric: known, Number: number * u.Factor}
	v.Unit, v.Primary = u.Base, !strings.EqualFold(row.Cell("primary"), "false")
	v.Better = cmp.Or(better, known.Better, directionOf(v.Metric))
	switch {
	case v.Better == "":
		return v, fmt.Errorf("tare cannot tell whether more %s is better or worse; add a column better, "+
			"with higher or lower", output.Excerpt(string(v.Name)))
	case v.Number < 0 || v.Number > 1e30 || v.Number == 0 && known.Unit != "" && !known.CanBeZero && !v.IsRate():
		return v, fmt.Errorf("%s cannot be %s; leave the value empty if it was not measured",
			output.Excerpt(string(v.Name)), output.Excerpt(row.Cell("value")))
	case v.Name == record.Loss && v.Number > 1:
		return v, fmt.Errorf("a loss of %s is more than everything; check its unit", unit.Percent(v.Number))
	}
	v.Stalled = v.Number == 0 && v.IsRate()
	v.CanBeZero = v.CanBeZero || v.Number == 0 && !v.Stalled
	return v, nil
}

// tableMetric knows a shared name though a full stop or a colon follows it.
func tableMetric(name string) record.Metric {
	if known := output.MetricNamed(record.MetricName(hyphenated(strings.TrimRight(name, ".:,;")))); known.Unit != "" {
		return known
	}
	return output.MetricNamed(record.MetricName(hyphenated(name)))
}

// tableUnit reads a unit, and brings it to the one that the metric has in all of tare.
func tableUnit(text string, known record.Metric, better vocab.Direction) (output.ScaledUnit, error) {
	u, err := output.ParseUnit(text)
	if errors.Is(err, output.ErrUnknownUnit) {
		if known.Unit == unit.Count || known.Unit == "" && better != "" {
			return output.ScaledUnit{Base: unit.Count, Factor: 1}, nil // such as points: a plain number
		}
		hint := "want one such as Gbit/s, MiB/s, usec, rps or %"
		if known.Unit == "" {
			hint += "; for a plain number, add a column better, with higher or lower"
		}
		return u, fmt.Errorf("%w; %s", err, hint)
	}
	rates := []unit.Unit{unit.BitsPerSecond, unit.BytesPerSecond, unit.PerSecond}
	switch {
	case err != nil || known.Unit == "" || known.Unit == u.Base:
		return u, err
	case known.Unit == unit.BitsPerSecond && u.Base == unit.BytesPerSecond:
		return output.ScaledUnit{Base: known.Unit, Factor: u.Factor * 8}, nil
	case known.Unit == unit.BytesPerSecond && u.Base == unit.BitsPerSecond:
		return output.ScaledUnit{Base: known.Unit, Factor: u.Factor / 8}, nil
	case known.Name == record.Throughput && slices.Contains(rates, u.Base): // databases count it in transactions
		return u, nil
	}
	return u, fmt.Errorf("unit %q does not fit %s, which is in %s", output.Excerpt(text), known.Name, known.Unit)
}

// directionOf says which way an unknown metric improves, where its unit makes that clear.
func directionOf(m record.Metric) vocab.Direction {
	switch m.Unit {
	case unit.Second, unit.SecondsPerByte, unit.SecondsPerOp:
		return vocab.Lower
	case unit.BitsPerSecond, unit.BytesPerSecond, unit.PerSecond:
		if !unwanted.MatchString(string(m.Name)) {
			return vocab.Higher
		}
	}
	return ""
}

// tableParams reads "key=value key=value".
func tableParams(text string) (param.Values, error) {
	text = " " + strings.Trim(text, " ,;")
	params := param.Values{}
	keys := paramSeparator.FindAllStringSubmatchIndex(text, maxMetrics)
	if text != " " && (len(keys) == 0 || keys[0][0] > 0) {
		return nil, fmt.Errorf("params %q: want key=value, such as streams=4 size=100B", output.Excerpt(text[1:]))
	}
	for i, key := range keys {
		end := len(text)
		if i+1 < len(keys) {
			end = keys[i+1][0]
		}
		name, value := strings.ToLower(text[key[2]:key[3]]), text[key[1]:end]
		_, again := params[name]
		params[name] = canonical(name, value)
		if again || value == "" || strayWords.MatchString(params[name].String()) {
			return nil, fmt.Errorf("params %q: want one value for %s", output.Excerpt(text[1:]), output.Excerpt(name))
		}
	}
	return params, nil
}

// canonical writes a parameter as a live run would, so that the two match.
func canonical(name, text string) param.Value {
	size, err := unit.ParseSize(strings.ReplaceAll(strings.ToUpper(text), "I", "i"))
	if err == nil && (name == "size" || name == "block") {
		return param.Text(size.String())
	}
	if n, err := strconv.Atoi(text); err == nil {
		return param.Literal(strconv.Itoa(n))
	}
	if rate, err := unit.ParseBitRate(text); err == nil {
		return param.Text(rate.String())
	}
	if rate, err := unit.ParseRate(text); err == nil {
		return param.Text(rate.String())
	}
	lower := strings.ToLower(text)
	if on, known := map[string]bool{"true": true, "on": true, "false": false, "off": false}[lower]; known {
		return param.Literal(strconv.FormatBool(on))
	}
	if strings.HasSuffix(lower, "b") && lower[0] >= '0' && lower[0] <= '9' {
		return param.Text(text) // the case of a unit matters
	}
	return param.Text(lower)
}
