package report

import "slices"

// A block is a part of a report that can be said at several lengths.
type block struct {
	// name says what is left out where a shorter form is used.
	name string
	// forms has the longest first, and shown is the index of the one in use. Each is written when first asked for.
	forms []func() string
	shown int
}

func (b *block) text() string { return b.forms[b.shown]() }

func (b *block) isCut() bool { return b.text() != b.forms[0]() }

// fit takes the next shorter form of each of the cuts in turn, until the
// report fits. It then takes back each cut that a later one has made needless.
func fit(cuts []*block, fits func() bool) {
	made := 0
	for ; made < len(cuts) && !fits(); made++ {
		cuts[made].shown++
	}
	for _, b := range slices.Backward(cuts[:made]) {
		if b.shown--; !fits() {
			b.shown++
		}
	}
}
