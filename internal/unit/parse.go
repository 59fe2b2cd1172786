package unit

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var quantity = regexp.MustCompile(`^\s*(\d+\.?\d*|\.\d+)\s*([^\s\d.,]*)\s*$`)

// split separates "1.5 GiB" into its number and its suffix.
func split(text string) (number float64, suffix string, ok bool) {
	m := quantity.FindStringSubmatch(text)
	if m == nil {
		return 0, "", false
	}
	number, err := strconv.ParseFloat(m[1], 64)
	return number, m[2], err == nil
}

var prefixes = map[string]float64{
	"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12,
	"ki": float64(KiB), "mi": float64(MiB), "gi": float64(GiB), "ti": float64(TiB),
}

// ParseSize reads 100, 100B, 4KiB, 10Gi or 1MB. It refuses 4k, which means
// 4096 to fio and 4000 to Kubernetes, and 1Mb, which may mean bits.
func ParseSize(text string) (Size, error) {
	number, suffix, ok := split(text)
	prefix := strings.ToLower(strings.TrimSuffix(suffix, "B"))
	if binary, found := strings.CutSuffix(prefix, "ib"); found {
		prefix = binary + "i"
	}
	factor, known := prefixes[prefix]
	if ok && known && len(prefix) == 1 && !strings.HasSuffix(suffix, "B") {
		letter := strings.ToUpper(prefix)
		return 0, errors.New("write " + letter + "iB for powers of 1024 or " + letter + "B for powers of 1000")
	}
	bytes := number * factor
	if !ok || !known || bytes >= 1<<53 || math.Abs(bytes-math.Round(bytes)) > 1e-3 {
		return 0, errors.New("want a whole number of bytes, such as 100B, 4KiB or 1GB")
	}
	return Size(math.Round(bytes)), nil
}

// String gives the shortest exact form, which ParseSize reads back.
func (s Size) String() string {
	for _, step := range []struct {
		size Size
		name string
	}{{TiB, "TiB"}, {1e12, "TB"}, {GiB, "GiB"}, {1e9, "GB"}, {MiB, "MiB"}, {1e6, "MB"}, {KiB, "KiB"}} {
		if s != 0 && s%step.size == 0 {
			return strconv.FormatInt(int64(s/step.size), 10) + step.name
		}
	}
	return strconv.FormatInt(int64(s), 10) + "B"
}

var bitSuffix = regexp.MustCompile(`^([kKmMgGtT]?)(?:(?i:bits?(?:/s|/sec)?)|bps|b/s)$`)

// ParseBitRate reads 400Mbit, 10Gbit/s or 100Mbps.
func ParseBitRate(text string) (BitRate, error) {
	number, suffix, ok := split(text)
	m := bitSuffix.FindStringSubmatch(suffix)
	if !ok || m == nil || number == 0 || number > 1e15 {
		return 0, errors.New("want bits a second, such as 400Mbit or 10Gbit")
	}
	return BitRate(number * prefixes[strings.ToLower(m[1])]), nil
}

// String gives a form that ParseBitRate reads back.
func (r BitRate) String() string { return decimal(float64(r)) + "bit" }

// ParseByteRate reads 112MB/s or 1GiB/s.
func ParseByteRate(text string) (ByteRate, error) {
	amount, found := strings.CutSuffix(strings.TrimSpace(text), "/s")
	size, err := ParseSize(amount)
	if !found || err != nil || size == 0 {
		return 0, errors.New("want bytes a second, such as 112MB/s or 1GiB/s")
	}
	return ByteRate(size), nil
}

// String gives a form that ParseByteRate reads back.
func (r ByteRate) String() string { return Size(r).String() + "/s" }

// ParseRate reads 500/s, 20k/s or 30/min.
func ParseRate(text string) (Rate, error) {
	number, suffix, ok := split(text)
	prefix, period, _ := strings.Cut(suffix, "/")
	factor := map[string]float64{"": 1, "k": 1e3, "K": 1e3, "M": 1e6}[prefix]
	seconds := map[string]float64{"s": 1, "sec": 1, "m": 60, "min": 60}[period]
	if !ok || number == 0 || number > 1e15 || factor == 0 || seconds == 0 {
		return 0, errors.New("want a count per duration, such as 500/s")
	}
	return Rate(number * factor / seconds), nil
}

// String gives a form that ParseRate reads back.
func (r Rate) String() string { return exact(float64(r)) + "/s" }

// ParseDuration reads 100ms, 2s or 1m30s.
func ParseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m", "sec", "s").Replace(text))
	if err != nil || d < 0 {
		return 0, errors.New("want a duration, such as 100ms, 2s or 10m")
	}
	return d, nil
}

// ParseFraction reads 5% or 0.05. It refuses a bare 5, which could be either
// 5% or 500%.
func ParseFraction(text string) (float64, error) {
	number, suffix, ok := split(strings.TrimPrefix(text, "±"))
	switch {
	case ok && suffix == "%" && number <= 100:
		return number / 100, nil
	case ok && suffix == "" && number < 1:
		return number, nil
	}
	return 0, errors.New("want a fraction, such as 5% or 0.05")
}

// Percent writes a fraction so that ParseFraction reads it back.
func Percent(fraction float64) string { return exact(math.Round(fraction*1e10)/1e8) + "%" }

func exact(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// decimal writes v with the largest decimal prefix that fits.
func decimal(v float64) string {
	for i, prefix := range []string{"T", "G", "M", "k"} {
		if factor := math.Pow10(12 - 3*i); v >= factor {
			return exact(math.Round(v)/factor) + prefix
		}
	}
	return exact(v)
}
