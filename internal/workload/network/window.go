package network

import (
	"fmt"

	"tare/internal/agent/probe"
	"tare/internal/unit"
	"tare/internal/workload"
)

const (
	// A sender also waits on a buffer where the reader is slow. So a wait for longWait of the
	// time shows that the buffer is the limit only if wellUsed of it is on the path.
	longWait, wellUsed = 0.25, 0.2
	// TCP counts no wait where the writer refills the send buffer at once. The kernel grows that to
	// several times what is on the path, so with usedUp of it there it has stopped growing.
	usedUp = 2.0 / 3
)

// doubtWindow notes streams that a socket's buffer held back, and reports whether it did.
func doubtWindow(o *workload.Outcome, spec probe.Spec, sender, receiver totals) bool {
	sending := sender.Sending
	if len(receiver.Flows) == 0 || spec.Pace > 0 || sending.Busy == 0 || sending.Buffer == 0 {
		return false
	}
	onPath := receiver.rate / float64(len(receiver.Flows)) * spec.RoundTrip.Seconds()
	waited, buffer, name := sending.SendBuffer, float64(sending.Buffer), "send buffer (net.ipv4.tcp_wmem)"
	share, isUsedUp := waited.Seconds()/sending.Busy.Seconds(), onPath >= usedUp*buffer
	if sending.ReceiveWindow > waited && !isUsedUp {
		share = sending.ReceiveWindow.Seconds() / sending.Busy.Seconds()
		buffer, name = float64(receiver.ReceiveBuffer), "receive buffer (net.ipv4.tcp_rmem)"
	}
	var seen string
	switch {
	case share > longWait && onPath >= wellUsed*buffer:
		seen = fmt.Sprintf("TCP waited for %.0f%% of the time for room in", 100*min(share, 1))
	case isUsedUp:
		seen = fmt.Sprintf("each stream had %s on the path, which is most of", unit.Format(unit.Byte, onPath))
	default:
		return false
	}
	o.AddDoubt("window-limited", fmt.Sprintf("%s its %s of %s, so at a round trip of %s this may measure that buffer "+
		"and not the path; try more streams=, or a larger buffer=",
		seen, name, unit.Format(unit.Byte, buffer), unit.Format(unit.Second, spec.RoundTrip.Seconds())))
	return true
}
