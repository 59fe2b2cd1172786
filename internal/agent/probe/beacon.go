package probe

import (
	"context"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"time"
)

const (
	// BeaconHeader is the request header in which a beacon wants the token.
	BeaconHeader = "Tare-Token"
	// BeaconReply is the whole body of a beacon's answer.
	BeaconReply = "tare\n"

	attemptTimeout = 2 * time.Second
	// A path counts as blocked after blockedFailures failures and blockedTime with no
	// answer, which is long enough for a slow answer to have come in.
	blockedFailures = 10
	blockedTime     = attemptTimeout + time.Second
)

// BeaconValue returns the token as it goes in BeaconHeader.
func (t Token) BeaconValue() string { return hex.EncodeToString(t[:]) }

// Beacon answers HTTP requests that show the token, on every port of the
// range, until ctx ends. It shows that a path is open, and is not built for load.
func Beacon(ctx context.Context, at Listen, ready func()) error {
	want := []byte(at.Token.BeaconValue())
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second,
		ErrorLog:          log.New(io.Discard, "", 0),
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if subtle.ConstantTimeCompare([]byte(r.Header.Get(BeaconHeader)), want) != 1 {
				w.WriteHeader(http.StatusUnauthorized)
				return
			}
			_, _ = io.WriteString(w, BeaconReply) // The peer notices a failure.
		}),
	}
	defer server.Close()
	failed := make(chan error, 1)
	for port := int(at.Ports.First); port <= int(at.Ports.Last); port++ {
		listener, err := net.Listen("tcp", netip.AddrPortFrom(at.Addr, uint16(port)).String())
		if err != nil {
			return fmt.Errorf("start beacon: %w", err)
		}
		defer listener.Close()
		go func() {
			select {
			case failed <- server.Serve(listener):
			default:
			}
		}()
	}
	ready()
	select {
	case <-ctx.Done():
		return nil
	case err := <-failed:
		return fmt.Errorf("beacon: %w", err)
	}
}

// A Poll asks to wait until a beacon answers, or until it no longer does.
type Poll struct {
	// From is the address to connect from. Without it the kernel chooses.
	From  netip.Addr
	To    netip.AddrPort
	Token Token
	// UntilBlocked waits for the answers to stop instead of for the first one.
	UntilBlocked bool
	// Every is the time between attempts, and so the resolution of the result.
	Every   time.Duration
	Timeout time.Duration
}

// A PollResult is the result of PollBeacon.
type PollResult struct {
	// Happened is false when Timeout passed first.
	Happened bool
	// Ago is how long before the return it happened.
	Ago time.Duration
	// LastError is why the latest failed attempt failed.
	LastError string
}

type attemptResult struct {
	began time.Time
	err   error
}

// PollBeacon tries a beacon again and again, each time on a new connection.
// Attempts overlap, so that a dropped packet does not hold the next one up.
func PollBeacon(ctx context.Context, p Poll) (PollResult, error) {
	if p.Every <= 0 {
		return PollResult{}, errors.New("poll a beacon: Every must be above zero")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	start := time.Now()
	var result PollResult
	lastOpen, failures := start, 0
	for results := startAttempts(ctx, p); ; {
		var got attemptResult
		select {
		case got = <-results:
		case <-ctx.Done():
			return PollResult{}, context.Cause(ctx)
		}
		open := got.err == nil
		switch {
		case open && !p.UntilBlocked:
			return PollResult{Happened: true}, nil
		case got.began.Before(lastOpen):
		case open:
			lastOpen, failures = got.began, 0
		default:
			result.LastError = got.err.Error()
			failures++
		}
		if p.UntilBlocked && failures >= blockedFailures && time.Since(lastOpen) >= blockedTime {
			result.Happened, result.Ago = true, time.Since(lastOpen)
			return result, nil
		}
		if open == p.UntilBlocked && got.began.Sub(start) >= p.Timeout {
			return result, nil
		}
	}
}

func startAttempts(ctx context.Context, p Poll) <-chan attemptResult {
	results := make(chan attemptResult)
	dialer := net.Dialer{Timeout: attemptTimeout}
	if p.From.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(p.From, 0))
	}
	client := &http.Client{Timeout: attemptTimeout, Transport: &http.Transport{
		DisableKeepAlives: true, DialContext: dialer.DialContext,
	}}
	attempt := func() {
		got := attemptResult{began: time.Now()}
		got.err = getBeacon(ctx, client, p)
		select {
		case results <- got:
		case <-ctx.Done():
		}
	}
	go func() {
		ticker := time.NewTicker(p.Every)
		defer ticker.Stop()
		for {
			go attempt()
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
	}()
	return results
}

// getBeacon wants the beacon's own reply: a mesh's sidecar accepts a
// connection whether or not anything lies behind it.
func getBeacon(ctx context.Context, client *http.Client, p Poll) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.To.String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set(BeaconHeader, p.Token.BeaconValue())
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, 64))
	if err == nil && string(body) != BeaconReply {
		err = fmt.Errorf("%s answered %s, and not as this run's beacon", p.To, response.Status)
	}
	return err
}
