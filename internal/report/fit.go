package report

import (
	"bytes"
	"slices"
)

// A block is a part of a report that can be said at several lengths.
type block struct {
	// name says what is left out where a shorter form is used.
	name string
	// forms has the longest first, and shown is the index of the one in use.
	forms []func(*bytes.Buffer)
	shown int
	// written has each form that was asked for, by its index.
	written map[int]string
}

// newBlock makes a block of forms that write to the page which on puts on a buffer.
func newBlock[Page any, Form ~func(Page)](name string, on func(*bytes.Buffer) Page, forms []Form) *block {
	b := &block{name: name, written: map[int]string{}}
	for _, write := range forms {
		b.forms = append(b.forms, func(out *bytes.Buffer) { write(on(out)) })
	}
	return b
}

func (b *block) form(index int) string {
	if _, isWritten := b.written[index]; !isWritten {
		var out bytes.Buffer
		b.forms[index](&out)
		b.written[index] = out.String()
	}
	return b.written[index]
}

func (b *block) text() string { return b.form(b.shown) }

func (b *block) isCut() bool { return b.text() != b.form(0) }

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
