package record

import (
	"errors"
	"maps"
	"math/bits"

	"tare/internal/histogram"
)

// A LatencyKey names the histograms of one kind of request in one cell.
type LatencyKey struct {
	Cell
	Workload string
	// Histogram is as in Metric.
	Histogram string
}

// A LatencyBlock holds all the requests of some rounds in a row.
type LatencyBlock struct {
	// Number is that of BlockOf, and Batch that of its first trial.
	Number, Batch int
	Trials        int
	histogram.Histogram
}

// BlockOf returns the number of a round's block, which is the same in every cell. The first 32 rounds have
// a block each, and each doubling after that has 16. So a long run stays small, and no block splits a batch unevenly.
func BlockOf(round int) int {
	const doublingBits = 4
	shift := max(bits.Len(uint(round-1))-doublingBits-1, 0)
	return shift<<doublingBits + (round-1)>>shift
}

// Latencies merges the histograms of a run's trials into blocks of rounds.
type Latencies map[LatencyKey]*LatencyBlocks

// LatencyBlocks are those of one key.
type LatencyBlocks struct {
	blocks []LatencyBlock
	// last holds the requests of the last block, once that has several trials.
	last *histogram.Sum
}

// All returns the blocks so far, in order.
func (b *LatencyBlocks) All() []LatencyBlock {
	if b.last != nil {
		b.blocks[len(b.blocks)-1].Histogram, b.last = b.last.Histogram(), nil
	}
	return b.blocks
}

func (b *LatencyBlocks) add(t *Trial, h histogram.Histogram) {
	if len(b.blocks) == 0 || b.blocks[len(b.blocks)-1].Number != BlockOf(t.Round) {
		b.blocks = append(b.All(), LatencyBlock{BlockOf(t.Round), t.Batch, 1, h})
		return
	}
	last := &b.blocks[len(b.blocks)-1]
	if b.last == nil {
		b.last = new(histogram.Sum)
		b.last.Add(last.Histogram)
	}
	b.last.Add(h)
	last.Trials++
}

// A namedHistogram is one of a trial's, decoded.
type namedHistogram struct {
	name string
	histogram.Histogram
}

func (o *Outcome) decodeHistograms() ([]namedHistogram, error) {
	texts := map[string]string{"": o.Latency}
	maps.Copy(texts, o.Latencies)
	var all []namedHistogram
	for name, text := range texts {
		if text == "" {
			continue
		}
		h, err := histogram.Decode(text)
		if err != nil {
			// Only the message is kept: a histogram that ends early is no line that was cut short.
			return nil, errors.New(err.Error())
		}
		all = append(all, namedHistogram{name, h})
	}
	return all, nil
}

// Add takes in the histograms of a trial, whose workload has these metrics.
func (l Latencies) Add(t *Trial, metrics []Metric) error {
	decoded, err := t.decodeHistograms()
	for _, h := range decoded {
		l.AddHistogram(t, h.name, h.Histogram, metrics)
	}
	return err
}

// AddHistogram takes in one that is already decoded. It gives the trial each
// percentile for which it had too few requests of its own, so that no slow round drops out.
func (l Latencies) AddHistogram(t *Trial, name string, h histogram.Histogram, metrics []Metric) {
	if t.Error != "" || t.Values == nil || h.Count() == 0 {
		return
	}
	key := LatencyKey{t.Cell, t.Workload, name}
	if l[key] == nil {
		l[key] = &LatencyBlocks{}
	}
	l[key].add(t, h)
	for _, m := range metrics {
		if _, has := t.Values[m.Name]; !has && m.Quantile > 0 && m.Histogram == name {
			t.Values[m.Name] = h.Quantiles(m.Quantile)[0].Seconds()
		}
	}
}
