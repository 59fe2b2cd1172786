// Package unit holds tare's base units, and reads and writes the quantities
// that users type. Values are stored in base units and scaled only to print.
package unit

import "time"

// A Unit is the base unit of a metric.
type Unit string

// The base units.
const (
	BitsPerSecond  Unit = "bit/s"
	BytesPerSecond Unit = "B/s"
	PerSecond      Unit = "1/s"
	Second         Unit = "s"
	Byte           Unit = "B"
	Ratio          Unit = "ratio"
	Count          Unit = "count"
	SecondsPerByte Unit = "s/B"
	SecondsPerOp   Unit = "s/op"
)

// All lists the base units.
func All() []Unit {
	return []Unit{BitsPerSecond, BytesPerSecond, PerSecond, Second, Byte, Ratio, Count, SecondsPerByte, SecondsPerOp}
}

type (
	// Size is a number of bytes.
	Size int64
	// BitRate is in bits a second.
	BitRate float64
	// ByteRate is in bytes a second.
	ByteRate float64
	// Rate is in events a second.
	Rate float64
	// Seconds is a length of time as files hold it.
	Seconds float64
)

// Common sizes.
const (
	KiB Size = 1 << 10
	MiB Size = 1 << 20
	GiB Size = 1 << 30
	TiB Size = 1 << 40
)

// SecondsOf converts a duration for storing.
func SecondsOf(d time.Duration) Seconds { return Seconds(float64(d) / float64(time.Second)) }

// Duration converts back to the nearest nanosecond.
func (s Seconds) Duration() time.Duration {
	return time.Duration(float64(s)*float64(time.Second) + 0.5)
}
