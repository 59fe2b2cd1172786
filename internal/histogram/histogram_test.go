package histogram_test

import (
	"math"
	"slices"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"pgregory.net/rapid"

	"tare/internal/histogram"
)

func recorded(t interface{ Fatal(...any) }, latencies ...int64) (*hdr.Histogram, string) {
	h := hdr.New(1, int64(2*time.Minute), 3)
	for _, latency := range latencies {
		if err := h.RecordValue(latency); err != nil {
			t.Fatal(err)
		}
	}
	text, err := h.Encode(hdr.V2CompressedEncodingCookieBase)
	if err != nil {
		t.Fatal(err)
	}
	return h, string(text)
}

func TestSumAgreesWithTheLibrary(t *testing.T) {
	latency := rapid.Custom(func(t *rapid.T) int64 { return int64(math.Exp(rapid.Float64Range(0, 25).Draw(t, "ln"))) })
	rapid.Check(t, func(t *rapid.T) {
		trials := rapid.SliceOfN(rapid.SliceOfN(latency, 60, 200), 1, 4).Draw(t, "trials")
		var decoded, direct histogram.Sum
		for _, trial := range trials {
			_, text := recorded(t, trial...)
			h, err := histogram.Decode(text)
			if err != nil {
				t.Fatal(err)
			}
			decoded.Add(h)
			for _, latency := range trial {
				direct.Record(time.Duration(latency), 1)
			}
		}
		all := slices.Sorted(slices.Values(slices.Concat(trials...)))
		whole, _ := recorded(t, all...)
		fractions := []float64{0.01, 0.5, 0.99, 0.999, 1}
		for _, h := range []histogram.Histogram{decoded.Histogram(), direct.Histogram()} {
			quantiles := h.Quantiles(fractions...)
			for i, within := range h.CountsWithin(quantiles) {
				want, _ := slices.BinarySearch(all, int64(quantiles[i])+1)
				if int64(quantiles[i]) != whole.ValueAtPercentile(100*fractions[i]) || within != int64(want) ||
					h.Count() != int64(len(all)) {
					t.Fatalf("%v: %d of %d within %v; the library has %d", fractions[i], within, h.Count(),
						quantiles[i], whole.ValueAtPercentile(100*fractions[i]))
				}
			}
		}
	})
}

func TestDamageIsRefused(t *testing.T) {
	_, good := recorded(t, 1000, 2_000_000, 3_000_000)
	coarse, err := hdr.New(1, 1000, 2).Encode(hdr.V2CompressedEncodingCookieBase)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"", "no base64", "AAAA", good[:len(good)-8], good[:30] + "AAAA" + good[34:],
		string(coarse)} {
		if h, err := histogram.Decode(text); err == nil {
			t.Errorf("%q gave %d requests", text, h.Count())
		}
		if h, err := histogram.Decode(good); err != nil || h.Count() != 3 {
			t.Errorf("after %q a good one gave %d requests, %v", text, h.Count(), err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	_, text := recorded(f, 1, 5000, 5000, 1e9)
	f.Add(text)
	f.Fuzz(func(t *testing.T, text string) {
		h, err := histogram.Decode(text)
		var sum histogram.Sum
		sum.Add(h)
		if err == nil && (sum.Histogram().Count() != h.Count() || h.Count() < 0) {
			t.Errorf("%d requests add up to %d", h.Count(), sum.Histogram().Count())
		}
	})
}
