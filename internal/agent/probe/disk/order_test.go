package disk

import "testing"

func TestOrderVisitsEachBlockOnce(t *testing.T) {
	for _, pattern := range []Pattern{Read, RandRead} {
		for _, blocks := range []int64{1, 2, 3, 255, 256, 257, 5000} {
			o := newOrder(Load{Pattern: pattern, Block: 512, Size: blocks*512 + 100, Jobs: 1}, 0)
			seen := map[int64]bool{}
			for range blocks {
				offset := o.next()
				if seen[offset] || offset%512 != 0 || offset < 0 || offset >= blocks*512 {
					t.Fatalf("%s of %d blocks gave offset %d", pattern, blocks, offset)
				}
				seen[offset] = true
			}
		}
	}
}

// A constant stride is something that a drive could read ahead of.
func TestRandomOrderHasNoStride(t *testing.T) {
	o, strides := newOrder(Load{Pattern: RandRead, Block: 1, Size: 1 << 18, Jobs: 1}, 0), map[int64]bool{}
	for range 1000 {
		from := o.next()
		strides[o.next()-from] = true
	}
	if len(strides) < 950 {
		t.Errorf("1000 steps had only %d strides", len(strides))
	}
}

func TestSequentialJobsKeepToTheirParts(t *testing.T) {
	for job := range int64(3) {
		o := newOrder(Load{Pattern: Write, Block: 10, Size: 105, Jobs: 3}, int(job))
		for range 10 {
			if offset := o.next(); offset < job*30 || offset >= (job+1)*30 {
				t.Fatalf("job %d went to offset %d", job, offset)
			}
		}
	}
}
