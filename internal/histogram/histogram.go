// Package histogram reads and adds up the latency histograms of a run file. It
// keeps only the buckets that are in use. The HDR library, which the probes record
// with, allocates them all, and that is too slow and too large for the histograms of a long run.
package histogram

import (
	"encoding/binary"
	"iter"
	"math"
	"math/bits"
	"slices"
	"time"
)

// With three significant digits, the first 2048 nanoseconds have a bucket each,
// and each doubling after that has 1024.
const (
	doublingBits = 10
	perDoubling  = 1 << doublingBits
	// maxBuckets reaches beyond an hour.
	maxBuckets = 34 * perDoubling
)

// Resolution is the greatest width of a bucket, as a fraction of its latencies.
const Resolution = 1.0 / perDoubling

// A Histogram counts requests by their latency. Its zero value is empty.
type Histogram struct {
	// counts has a varint for each bucket in turn. A negative one stands for so many empty buckets.
	counts []byte
	total  int64
}

// Count returns the number of requests.
func (h Histogram) Count() int64 { return h.total }

// buckets yields the number and the count of each bucket that is in use.
func (h Histogram) buckets() iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		for rest, bucket := h.counts, 0; len(rest) > 0; {
			count, size := short(rest[0]), 1
			if rest[0] >= continues {
				count, size = binary.Varint(rest)
			}
			rest = rest[size:]
			if count > 0 && !yield(bucket, count) {
				return
			}
			bucket += int(max(-count, 1))
		}
	}
}

// continues marks a byte of a varint that is not its last.
const continues = 0x80

// short decodes a varint of one byte. Nearly all are such, and a long run has a hundred million.
func short(b byte) int64 { return int64(b>>1) ^ -int64(b&1) }

func bucketOf(latency time.Duration) int {
	shift := max(bits.Len64(uint64(latency))-doublingBits-1, 0)
	return min(shift*perDoubling+int(latency>>shift), maxBuckets-1)
}

// highestIn returns the greatest latency that falls in a bucket.
func highestIn(bucket int) time.Duration {
	shift := max(bucket/perDoubling-1, 0)
	return time.Duration(bucket-shift*perDoubling+1)<<shift - 1
}

// Rank returns how many of so many requests lie at or below a quantile, as the HDR library has it.
func Rank(fraction, requests float64) float64 { return max(math.Round(fraction*requests), 1) }

// Quantiles returns, for ascending fractions, the latency within which that
// fraction of the requests ended. They are all 0 for an empty histogram.
func (h Histogram) Quantiles(fractions ...float64) []time.Duration {
	latencies := make([]time.Duration, len(fractions))
	var next int
	var seen int64
	for bucket, count := range h.buckets() {
		seen += count
		for ; next < len(fractions) && float64(seen) >= Rank(fractions[next], float64(h.total)); next++ {
			latencies[next] = highestIn(bucket)
		}
	}
	return latencies
}

// CountsWithin returns, for ascending latencies, how many requests ended within each.
func (h Histogram) CountsWithin(latencies []time.Duration) []int64 {
	counts := make([]int64, 0, len(latencies))
	var seen int64
	for bucket, count := range h.buckets() {
		for len(counts) < len(latencies) && latencies[len(counts)] < highestIn(bucket) {
			counts = append(counts, seen)
		}
		seen += count
	}
	return append(counts, slices.Repeat([]int64{seen}, len(latencies)-len(counts))...)
}

// A Sum adds up histograms. Its zero value is ready for use.
type Sum struct{ counts []int64 }

// Add takes in a histogram.
func (s *Sum) Add(h Histogram) {
	for bucket, count := range h.buckets() {
		s.add(bucket, count)
	}
}

// Record takes in so many requests of one latency.
func (s *Sum) Record(latency time.Duration, count int64) { s.add(bucketOf(latency), count) }

func (s *Sum) add(bucket int, count int64) {
	if bucket >= len(s.counts) {
		s.counts = append(s.counts, make([]int64, bucket+1-len(s.counts))...)
	}
	s.counts[bucket] += count
}

// Histogram returns all that was taken in.
func (s *Sum) Histogram() Histogram {
	var h Histogram
	var empty int64
	for _, count := range s.counts {
		if count == 0 {
			empty++
			continue
		}
		if empty > 0 {
			h.counts, empty = binary.AppendVarint(h.counts, -empty), 0
		}
		h.counts, h.total = binary.AppendVarint(h.counts, count), h.total+count
	}
	h.counts = slices.Clone(h.counts) // It is kept, and needs no room to grow.
	return h
}
