package disk

import (
	"math/bits"
	"math/rand/v2"
)

// An order yields the offsets of one job. Like fio's, a random one visits each
// block once before any twice, so that no cache gets an early second chance.
type order struct {
	base, block int64
	blocks, at  uint64
	// mask is 0 for a sequential order, and else the least 2^k - 1 that covers the blocks.
	mask, step uint64
	half       int
}

func newOrder(l Load, job int) order {
	if !l.Pattern.Random() {
		o := order{base: int64(job) * l.Part(), block: l.Block, blocks: uint64(l.Part() / l.Block)}
		if !l.Appends() {
			// Short trials that all began at 0 would only ever see the file's start.
			o.at = rand.Uint64N(o.blocks)
		}
		return o
	}
	blocks := uint64(l.Size / l.Block)
	width := bits.Len64(blocks)
	return order{
		block: l.Block, blocks: blocks, at: rand.Uint64(),
		mask: 1<<width - 1, step: rand.Uint64() | 1, half: (width + 1) / 2,
	}
}

func (o *order) next() int64 {
	if o.mask == 0 {
		block := o.at
		o.at++
		if o.at == o.blocks {
			o.at = 0
		}
		return o.base + int64(block)*o.block
	}
	// Each step below is one-to-one on k bits, so the whole is a permutation.
	for {
		o.at = (o.at + o.step) & o.mask
		x := (o.at ^ o.at>>o.half) * 0x9e3779b97f4a7c15 & o.mask
		x = (x ^ x>>o.half) * 0xbf58476d1ce4e5b9 & o.mask
		x ^= x >> o.half
		if x < o.blocks {
			return int64(x) * o.block
		}
	}
}
