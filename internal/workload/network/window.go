package network

import (
	"fmt"
	"math"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/record"
	"tare/internal/unit"
	"tare/internal/workload"
)

// senderOf returns nil where no stream ran in that direction.
func senderOf(spec probe.Spec, sender, receiver totals) *record.Sender {
	sending := sender.Sending
	if len(receiver.Flows) == 0 || sending.Busy == 0 || sending.Buffer == 0 {
		return nil
	}
	shareOf := func(waited time.Duration) float64 {
		return math.Round(1000*min(waited.Seconds()/sending.Busy.Seconds(), 1)) / 1000
	}
	return &record.Sender{
		MSS: sending.MSS, SendBuffer: unit.Size(sending.Buffer), ReceiveBuffer: unit.Size(receiver.ReceiveBuffer),
		SendWait: shareOf(sending.SendBuffer), ReceiveWait: shareOf(sending.ReceiveWindow),
		OnPath: unit.Size(receiver.rate / float64(len(receiver.Flows)) * spec.RoundTrip.Seconds()),
	}
}

// doubtWindow notes streams that a socket's buffer held back, and reports whether it did.
func doubtWindow(o *workload.Outcome, spec probe.Spec, sender *record.Sender) bool {
	if sender == nil {
		return false
	}
	buffer, seen := sender.TightestBuffer(), ""
	switch {
	case !buffer.IsLimit:
		return false
	case buffer.IsWaitedFor:
		seen = fmt.Sprintf("TCP waited for %.0f%% of the time for room in", 100*buffer.Wait)
	default:
		seen = fmt.Sprintf("each stream had %s on the path, which is most of",
			unit.Format(unit.Byte, float64(sender.OnPath)))
	}
	o.AddDoubt("window-limited", fmt.Sprintf("%s its %s (%s) of %s, so at a round trip of %s this may measure that "+
		"buffer and not the path; try more streams=, or a larger buffer=", seen, buffer.Name, buffer.Sysctl,
		unit.Format(unit.Byte, float64(buffer.Size)), unit.Format(unit.Second, spec.RoundTrip.Seconds())))
	return true
}
