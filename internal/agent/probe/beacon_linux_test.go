package probe

import (
	"context"
	"net/netip"
	"strings"
	"testing"
	"time"
)

// knockingAt needs a port that no other test of this package uses.
func knockingAt(port uint16) Knocking {
	return Knocking{
		To: netip.AddrPortFrom(loopback, port), Token: NewToken(), Every: 10 * time.Millisecond, Timeout: time.Minute,
	}
}

func runBeacon(ctx context.Context, t *testing.T, k Knocking) {
	at := Listen{Addr: k.To.Addr(), Ports: PortRange{k.To.Port(), k.To.Port()}, Token: k.Token}
	if err := Beacon(ctx, at, func() {}); err != nil {
		t.Error(err)
	}
}

func TestKnockFindsWhenABeaconStartsAndStops(t *testing.T) {
	t.Parallel()
	const delay = 300 * time.Millisecond
	k := knockingAt(ports.Last + 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()

	start := time.Now()
	time.AfterFunc(delay, func() { runBeacon(ctx, t, k) })
	if got, err := Knock(t.Context(), k); err != nil || !got.Happened || time.Since(start) < delay {
		t.Fatalf("until open: %+v, %v after %v", got, err, time.Since(start))
	}

	k.UntilShut, k.Timeout = true, delay
	if got, err := Knock(t.Context(), k); err != nil || got.Happened {
		t.Fatalf("a beacon that answers was called shut: %+v, %v", got, err)
	}

	k.Timeout = time.Minute
	time.AfterFunc(delay, stop)
	if got, err := Knock(t.Context(), k); err != nil || !got.Happened || got.Ago < blockedTime {
		t.Fatalf("until shut: %+v, %v", got, err)
	}
}

func TestBeaconWantsTheToken(t *testing.T) {
	t.Parallel()
	k := knockingAt(ports.Last + 2)
	go runBeacon(t.Context(), t, k)
	if got, err := Knock(t.Context(), k); err != nil || !got.Happened {
		t.Fatalf("with the token: %+v, %v", got, err)
	}
	stranger := k
	stranger.Token, stranger.Timeout = NewToken(), 100*time.Millisecond
	if got, err := Knock(t.Context(), stranger); err != nil || got.Happened || !strings.Contains(got.LastError, "401") {
		t.Fatalf("with another token: %+v, %v", got, err)
	}
}
