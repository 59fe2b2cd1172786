package stats

import (
	"hash/maphash"
	"sync/atomic"

	"gonum.org/v1/gonum/stat/distuv"
)

// A tail is the two ends of Student's t distribution that together have the chance risk.
type tail struct{ degreesOfFreedom, risk float64 }

type criticalValue struct {
	tail
	value float64
}

// A quantile takes far longer than the rest of an interval, and each look at a run asks for the same few many times.
// So each slot keeps the last one whose tail hashed to it.
var (
	recentValues [4096]atomic.Pointer[criticalValue]
	slotSeed     = maphash.MakeSeed()
)

// criticalValue returns where the upper end of the tail begins.
func (t tail) criticalValue() float64 {
	slot := &recentValues[maphash.Comparable(slotSeed, t)%uint64(len(recentValues))]
	known := slot.Load()
	if known == nil || known.tail != t {
		known = &criticalValue{t, distuv.StudentsT{Sigma: 1, Nu: t.degreesOfFreedom}.Quantile(1 - t.risk/2)}
		slot.Store(known)
	}
	return known.value
}
