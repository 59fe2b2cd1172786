package unit

import (
	"math"
	"testing"

	"pgregory.net/rapid"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]Size{
		"100": 100, "100B": 100, "4KiB": 4096, "4kib": 4096, "10Gi": 10 * GiB, "1.5 MB": 1_500_000,
	} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("%q: %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "4k", "1Mb", "1.5B", "-1", "1,5MB", "100ms", "400Mbit", "99999999TiB"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("%q was read as %d", text, got)
		}
	}
}

func TestRatesAreNotConfused(t *testing.T) {
	for text, want := range map[string]BitRate{
		"400Mbit": 4e8, "10gbit/s": 1e10, "100Mbps": 1e8, "9.41 Gbits/sec": 9.41e9,
	} {
		if got, err := ParseBitRate(text); got != want || err != nil {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"400", "400MB", "400MB/s", "400MBps", "500/s", "0Mbit"} {
		if got, err := ParseBitRate(text); err == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
	if got, _ := ParseRate("120k/min"); got != 2000 {
		t.Errorf("120k/min is %v", got)
	}
	if _, err := ParseByteRate("112Mb/s"); err == nil {
		t.Error("megabits passed for megabytes")
	}
	if _, err := ParseFraction("5"); err == nil {
		t.Error("a bare 5 passed for a fraction")
	}
}

func TestQuantitiesReadBackAsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.Int64Range(1, 1<<20).Draw(t, "n") * rapid.SampledFrom([]int64{1, 1000, 1024, 1e6, 1 << 30}).Draw(t,
			"factor")
		if got, err := ParseSize(Size(n).String()); got != Size(n) {
			t.Fatalf("%s: %d, %v", Size(n), got, err)
		}
		if got, err := ParseBitRate(BitRate(n).String()); math.Abs(float64(got)/float64(n)-1) > 1e-12 {
			t.Fatalf("%s: %v, %v", BitRate(n), got, err)
		}
	})
}

func TestFormat(t *testing.T) {
	for want, got := range map[string]string{
		"12.0 Gbit/s": Format(BitsPerSecond, 1.2e10), "17.3 µs": Format(Second, 17.335e-6),
		"10.0 ms":    Format(Second, 9.999e-3),
		"0.463 ns/B": Format(SecondsPerByte, 4.63e-10), "2.50%": Format(Ratio, 0.025), "0": Format(Count, 0),
		"9400 Mbit/s": ScaleFor(BitsPerSecond, 9.4e9, 2e8).Format(9.4e9),
	} {
		if got != want {
			t.Errorf("%q, want %q", got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"4KiB", "400Mbit", "500/s", "5%", "112MB/s", ".5", "1e9"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if size, err := ParseSize(text); err == nil {
			if again, _ := ParseSize(size.String()); size < 0 || again != size {
				t.Errorf("%q: %d, then %d", text, size, again)
			}
		}
		bits, _ := ParseBitRate(text)
		rate, _ := ParseRate(text)
		fraction, _ := ParseFraction(text)
		sum := float64(bits) + float64(rate) + fraction
		if sum < 0 || math.IsInf(sum, 0) || math.IsNaN(sum) || fraction > 1 {
			t.Errorf("%q: %v, %v, %v", text, bits, rate, fraction)
		}
	})
}
