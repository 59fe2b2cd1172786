package target

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
)

// Reach tries until one TCP connection gets from the client to the server. A path that has
// just been set up may take a while to carry any.
func (g *Group) Reach(ctx context.Context, timeout time.Duration) error {
	const pause, longestAttempt = 100 * time.Millisecond, 3 * time.Second
	listen, dial := g.trialEnds()
	port, answering, err := agent.Answer.Start(ctx, g.Server().Conn, listen)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	attempt := probe.Attempt{Dial: dial(port), Timeout: pause}
	for end := time.Now().Add(timeout); ; time.Sleep(pause) {
		attempt.Timeout = min(2*attempt.Timeout, longestAttempt)
		_, err = agent.Reach.Call(ctx, g.Client().Conn, attempt)
		if err == nil || time.Now().After(end) || g.Client().Err() != nil || ctx.Err() != nil {
			_, stopErr := answering.Stop(ctx)
			return errors.Join(err, stopErr)
		}
	}
}

// ErrNoUDP is in the Unsupported error of a path that carries no datagrams.
var ErrNoUDP = errors.New("UDP does not get through")

// ReachByUDP tries whether a datagram gets to the server and back, on a path that carries TCP.
func (g *Group) ReachByUDP(ctx context.Context) error {
	const timeout = 3 * time.Second
	listen, dial := g.trialEnds()
	port, answering, err := agent.AnswerUDP.Start(ctx, g.Server().Conn, listen)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	answered, err := agent.ReachUDP.Call(ctx, g.Client().Conn, probe.Attempt{Dial: dial(port), Timeout: timeout})
	_, stopErr := answering.Stop(ctx)
	if err := errors.Join(err, stopErr); err != nil || answered {
		return err
	}
	return Unsupported("%w from %s to %s, though TCP does; "+
		"let UDP ports %v through the firewall or policy between them, or choose open ones with ports=",
		ErrNoUDP, g.Client().Node, g.Server().Node, listen.Ports)
}

// trialEnds says where the server waits, and how the client finds it at a port, with a token of their own.
func (g *Group) trialEnds() (probe.Listen, func(port uint16) probe.Dial) {
	token := probe.NewToken()
	return g.Server().Listen(token), func(port uint16) probe.Dial {
		return probe.Dial{From: g.Client().Addr, To: g.At(port), Token: token}
	}
}
