package probe

import (
	"fmt"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// maxLatency is the greatest latency that a histogram tells apart.
const maxLatency = 2 * time.Minute

// A Recorder collects latencies to three significant digits. Add allocates
// nothing. It is for one goroutine.
type Recorder struct {
	histogram *hdr.Histogram
	sum       time.Duration
}

// NewRecorder returns an empty recorder.
func NewRecorder() *Recorder { return &Recorder{histogram: hdr.New(1, int64(maxLatency), 3)} }

// Add records one latency.
func (r *Recorder) Add(d time.Duration) {
	r.sum += d
	_ = r.histogram.RecordValue(int64(min(max(d, 1), maxLatency))) // It is within range.
}

// Merge adds what another recorder holds.
func (r *Recorder) Merge(other *Recorder) {
	r.sum += other.sum
	r.histogram.Merge(other.histogram)
}

// Latency sums up a set of latencies.
type Latency struct {
	Count                int64
	Mean, P50, P99, P999 time.Duration
	// Histogram is in HDR's V2 compressed form.
	Histogram string
}

// Latency returns what was recorded.
func (r *Recorder) Latency() (Latency, error) {
	count := r.histogram.TotalCount()
	if count == 0 {
		return Latency{}, nil
	}
	encoded, err := r.histogram.Encode(hdr.V2CompressedEncodingCookieBase)
	if err != nil {
		return Latency{}, fmt.Errorf("encode histogram: %w", err)
	}
	at := func(percent float64) time.Duration { return time.Duration(r.histogram.ValueAtPercentile(percent)) }
	return Latency{count, r.sum / time.Duration(count), at(50), at(99), at(99.9), string(encoded)}, nil
}

// MergeLatency adds what a recorder in another process held.
func (r *Recorder) MergeLatency(l Latency) error {
	if l.Count == 0 {
		return nil
	}
	histogram, err := hdr.Decode([]byte(l.Histogram))
	if err != nil {
		return fmt.Errorf("decode histogram: %w", err)
	}
	r.Merge(&Recorder{histogram, l.Mean * time.Duration(l.Count)})
	return nil
}
