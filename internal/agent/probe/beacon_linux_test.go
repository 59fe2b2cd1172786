package probe

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"time"
)

// pollOf needs a port that no other test of this package uses.
func pollOf(port uint16) Poll {
	return Poll{
		To: netip.AddrPortFrom(loopback, port), Token: NewToken(), Every: 10 * time.Millisecond, Timeout: time.Minute,
	}
}

func runBeacon(ctx context.Context, t *testing.T, p Poll) {
	at := Listen{Addr: p.To.Addr(), Ports: PortRange{p.To.Port(), p.To.Port()}, Token: p.Token}
	if err := Beacon(ctx, at, func() {}); err != nil {
		t.Error(err)
	}
}

func TestPollFindsWhenABeaconStartsAndStops(t *testing.T) {
	t.Parallel()
	const delay = 300 * time.Millisecond
	p := pollOf(ports.Last + 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()

	start := time.Now()
	time.AfterFunc(delay, func() { runBeacon(ctx, t, p) })
	if got, err := PollBeacon(t.Context(), p); err != nil || !got.Happened || time.Since(start) < delay {
		t.Fatalf("until open: %+v, %v after %v", got, err, time.Since(start))
	}

	p.UntilBlocked, p.Timeout = true, delay
	if got, err := PollBeacon(t.Context(), p); err != nil || got.Happened {
		t.Fatalf("a beacon that answers was called blocked: %+v, %v", got, err)
	}

	p.Timeout = time.Minute
	time.AfterFunc(delay, stop)
	if got, err := PollBeacon(t.Context(), p); err != nil || !got.Happened || got.Ago < blockedTime {
		t.Fatalf("until blocked: %+v, %v", got, err)
	}
}

func TestBeaconWantsTheToken(t *testing.T) {
	t.Parallel()
	p := pollOf(ports.Last + 2)
	go runBeacon(t.Context(), t, p)
	if got, err := PollBeacon(t.Context(), p); err != nil || !got.Happened {
		t.Fatalf("with the token: %+v, %v", got, err)
	}
	stranger := p
	stranger.Token, stranger.Timeout = NewToken(), 100*time.Millisecond
	got, err := PollBeacon(t.Context(), stranger)
	if err != nil || got.Happened || !strings.Contains(got.LastError, "401") {
		t.Fatalf("with another token: %+v, %v", got, err)
	}
}
