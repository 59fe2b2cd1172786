package histogram

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// HDR's V2 compressed form is, in base64, a cookie, a length and a zlib stream.
// The stream holds a header and the counts.
const (
	envelopeSize = 8
	headerSize   = 40
	// maxCount bounds a bucket, so that no sum of histograms can overflow.
	maxCount = 1 << 32
	maxSize  = headerSize + maxBuckets*binary.MaxVarintLen32
)

// A decoder has the buffers that Decode would otherwise allocate each time.
type decoder struct {
	packed   []byte
	inflater io.ReadCloser
	plain    bytes.Buffer
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// Decode reads an HDR histogram of nanoseconds, with three significant digits, in its V2 compressed form.
func Decode(text string) (Histogram, error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	if err := d.inflate(text); err != nil {
		return Histogram{}, fmt.Errorf("decode histogram: %w", err)
	}
	h, err := parse(d.plain.Bytes())
	if err != nil {
		return Histogram{}, fmt.Errorf("decode histogram: %w", err)
	}
	return h, nil
}

func (d *decoder) inflate(text string) (err error) {
	if d.packed, err = base64.StdEncoding.AppendDecode(d.packed[:0], []byte(text)); err != nil {
		return err
	}
	if len(d.packed) < envelopeSize {
		return io.EOF
	}
	stream := bytes.NewReader(d.packed[envelopeSize:])
	if resetter, ok := d.inflater.(zlib.Resetter); ok {
		err = resetter.Reset(stream, nil)
	} else {
		d.inflater, err = zlib.NewReader(stream)
	}
	if err != nil {
		return err
	}
	d.plain.Reset()
	_, err = d.plain.ReadFrom(io.LimitReader(d.inflater, maxSize))
	return err
}

func parse(plain []byte) (Histogram, error) {
	if len(plain) < headerSize || int(binary.BigEndian.Uint32(plain[4:])) != len(plain)-headerSize {
		return Histogram{}, errors.New("it does not have the length that it states")
	}
	if digits, lowest := binary.BigEndian.Uint32(plain[12:]), binary.BigEndian.Uint64(plain[16:]); digits != 3 ||
		lowest != 1 {
		return Histogram{}, errors.New("want three significant digits, from one nanosecond")
	}
	h := Histogram{counts: bytes.Clone(plain[headerSize:])}
	for rest, buckets := h.counts, int64(0); len(rest) > 0; {
		count, size := short(rest[0]), 1
		if rest[0] >= continues {
			count, size = binary.Varint(rest)
		}
		buckets += max(-count, 1)
		if size <= 0 || count > maxCount || count < -maxBuckets || buckets > maxBuckets {
			return Histogram{}, errors.New("a count is damaged or out of range")
		}
		rest, h.total = rest[size:], h.total+max(count, 0)
	}
	return h, nil
}
