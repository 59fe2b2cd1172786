package compute

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
)

// fixedRandom returns the same numbers on every machine and in every run.
func fixedRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func check[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("wrong result: %s is %v, not %v", what, got, want)
	}
	return nil
}

// newInteger counts the primes below 10,000 by trial division.
func newInteger(Trial) (stepper, error) {
	return stepper{operations: 1, step: func() error {
		return check("the count of primes", primesBelow(10_000), 1229)
	}}, nil
}

//go:noinline
func primesBelow(limit uint32) int {
	count := 0
candidates:
	for n := uint32(2); n < limit; n++ {
		for d := uint32(2); d*d <= n; d++ {
			if n%d == 0 {
				continue candidates
			}
		}
		count++
	}
	return count
}

type matrix [32][32]float64

// newFloat multiplies two matrices of 32 by 32. They hold small multiples of a
// quarter, so the product is exact, with fused multiply-add or without. Its sum
// is known beforehand from their column and row sums.
func newFloat(Trial) (stepper, error) {
	a, b, product, random := new(matrix), new(matrix), new(matrix), fixedRandom()
	want := 0.0
	for k := range a {
		var column, row float64
		for i := range a {
			a[i][k], b[k][i] = float64(random.IntN(1000))/4, float64(random.IntN(1000))/4
			column, row = column+a[i][k], row+b[k][i]
		}
		want += column * row
	}
	return stepper{operations: 1, step: func() error {
		return check("the sum of the product", multiply(product, a, b), want)
	}}, nil
}

//go:noinline
func multiply(product, a, b *matrix) (sum float64) {
	for i := range a {
		for j := range b {
			cell := 0.0
			for k := range b {
				cell += a[i][k] * b[k][j]
			}
			product[i][j] = cell
			sum += cell
		}
	}
	return sum
}

// newHash takes the SHA-256 of 16 KiB, by the processor's own instructions where it has them.
func newHash(Trial) (stepper, error) {
	zeros := make([]byte, 16<<10)
	want, err := hex.DecodeString("4fe7b59af6de3b665b67788cc2f99892ab827efae3a467342b3bb4e3bc8e5bfe")
	return stepper{operations: 1, step: func() error {
		return check("the digest", sha256.Sum256(zeros), [sha256.Size]byte(want))
	}}, err
}

// newCompress deflates 16 KiB of text. The first output is inflated again, and
// every later one must equal it.
func newCompress(Trial) (stepper, error) {
	text, out := prose(16<<10), new(bytes.Buffer)
	writer, err := flate.NewWriter(out, flate.DefaultCompression)
	if err != nil {
		return stepper{}, err
	}
	deflate := func() []byte {
		out.Reset()
		writer.Reset(out)
		_, _ = writer.Write(text) // A buffer takes all.
		_ = writer.Close()
		return out.Bytes()
	}
	want := bytes.Clone(deflate())
	back, err := io.ReadAll(flate.NewReader(bytes.NewReader(want)))
	if err == nil {
		err = check("\"the text inflates to itself\"", bytes.Equal(back, text), true)
	}
	return stepper{operations: 1, step: func() error {
		return check("\"the text deflates as before\"", bytes.Equal(deflate(), want), true)
	}}, err
}

// prose makes up words and uses some far more than others, as a language does.
func prose(size int) []byte {
	random, words := fixedRandom(), make([][]byte, 512)
	for i := range words {
		for range 2 + random.IntN(8) {
			words[i] = append(words[i], byte('a'+random.IntN(26)))
		}
	}
	var text []byte
	for len(text) < size {
		text = append(append(text, words[random.IntN(1+random.IntN(len(words)))]...), ' ')
	}
	return text[:size]
}

// newStore makes a histogram of 16 KiB. Each load follows a store whose address
// is not yet known, and that is the wait which Speculative Store Bypass Disable enforces.
func newStore(Trial) (stepper, error) {
	data, random, want := make([]byte, 16<<10), fixedRandom(), 0
	for i := range data {
		data[i] = byte(random.Uint32())
		want += int(data[i])
	}
	counts := new([256]uint32)
	return stepper{operations: 1, step: func() error {
		return check("the histogram's sum", histogram(counts, data), want)
	}}, nil
}

//go:noinline
func histogram(counts *[256]uint32, data []byte) (sum int) {
	clear(counts[:])
	for _, b := range data {
		counts[b]++
	}
	for value, count := range counts {
		sum += value * int(count)
	}
	return sum
}
