// Package dnsload is the built-in DNS client. It asks one server one question
// again and again, and checks every answer against the one that is right.
package dnsload

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"tare/internal/agent/probe/ask"
)

// Timeout is how long a query over UDP waits before it counts as lost.
const Timeout = 2 * time.Second

// A Request is one trial.
type Request struct {
	ask.Spec
	Question
	TCP bool
}

// A Question is a name and its right answer.
type Question struct {
	// Name is absolute, with or without its final dot.
	Name string
	// Addr is the name's address. Its family sets the type of the query.
	Addr netip.Addr
	// Absent makes NXDOMAIN the right answer.
	Absent bool
}

// The parts of a message, from RFC 1035 and RFC 3596.
const (
	headerSize = 12
	maxLabel   = 63
	maxName    = 255

	isResponse       = 1 << 15
	opcodeMask       = 0xf << 11
	isTruncated      = 1 << 9
	recursionDesired = 1 << 8
	rcodeMask        = 0xf

	typeA, typeAAAA, classIN = 1, 28, 1

	noError, nxDomain ask.Code = 0, 3
)

// CodeName names a response code in lower case.
func CodeName(code ask.Code) string {
	names := []string{"noerror", "formerr", "servfail", "nxdomain", "notimp", "refused"}
	if code >= 0 && int(code) < len(names) {
		return names[code]
	}
	return "rcode-" + strconv.Itoa(int(code))
}

// Right returns the response code of the right answer.
func (q Question) Right() ask.Code {
	if q.Absent {
		return nxDomain
	}
	return noError
}

// A Query is a question in its encoded form.
type Query struct {
	// Message starts with the ID, which the sender sets.
	Message []byte
	kind    uint16
	addr    []byte
	right   ask.Code
}

// Query encodes the question.
func (q Question) Query() (Query, error) {
	query := Query{kind: typeA, addr: q.Addr.AsSlice(), right: q.Right()}
	if q.Addr.Is6() {
		query.kind = typeAAAA
	}
	m := make([]byte, headerSize)
	binary.BigEndian.PutUint16(m[2:], recursionDesired)
	binary.BigEndian.PutUint16(m[4:], 1)
	for label := range strings.SplitSeq(strings.TrimSuffix(q.Name, "."), ".") {
		m = append(append(m, byte(len(label))), label...)
		if label == "" || len(label) > maxLabel || len(m)-headerSize >= maxName {
			return query, fmt.Errorf("%q is not a DNS name", q.Name)
		}
	}
	query.Message = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint16(append(m, 0), query.kind), classIN)
	return query, nil
}

// Check gives the outcome of a message whose ID is that of the query.
func (q Query) Check(m []byte) ask.Reply {
	wrong := ask.Reply{Code: ask.Wrong}
	if len(m) < headerSize {
		return wrong
	}
	flags := binary.BigEndian.Uint16(m[2:])
	questions, answers := binary.BigEndian.Uint16(m[4:]), binary.BigEndian.Uint16(m[6:])
	code := ask.Code(flags & rcodeMask)
	switch {
	case flags&(isResponse|opcodeMask|isTruncated) != isResponse:
		return wrong
	case code != q.right && code != noError:
		return ask.Reply{Code: code}
	case code != q.right || questions != 1 || !bytes.HasPrefix(m[headerSize:], q.Message[headerSize:]):
		return wrong
	case code == noError && !q.holdsAddress(m[len(q.Message):], int(answers)):
		return wrong
	}
	return ask.Reply{Code: code, Good: true}
}

// holdsAddress reports whether the records give the right address and no other.
func (q Query) holdsAddress(records []byte, count int) (found bool) {
	const fixed = 10 // type, class, time to live and length
	for range count {
		records = afterName(records)
		if len(records) < fixed {
			return false
		}
		kind, end := binary.BigEndian.Uint16(records), fixed+int(binary.BigEndian.Uint16(records[8:]))
		if len(records) < end || kind == q.kind && !bytes.Equal(records[fixed:end], q.addr) {
			return false
		}
		found, records = found || kind == q.kind, records[end:]
	}
	return found
}

// afterName returns what follows a name, or nil if it is cut short.
func afterName(p []byte) []byte {
	const pointer = 0xc0
	for len(p) > 0 {
		switch n := int(p[0]); {
		case n == 0:
			return p[1:]
		case n >= pointer && len(p) >= 2:
			return p[2:]
		case n > maxLabel || n >= len(p):
			return nil
		default:
			p = p[1+n:]
		}
	}
	return nil
}
