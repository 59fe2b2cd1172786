package lab

import (
	"context"
	"errors"

	"tare/internal/vocab"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// addFilter gives each node a chain shaped as policy engines shape theirs: known
// connections pass at once, and new ones meet every rule, none of which matches.
func addFilter(_ context.Context, l *lab) error {
	if !l.filtered() {
		return nil
	}
	for _, n := range l.nodes {
		r, err := n.newRuleset("policy")
		if err != nil {
			return err
		}
		rules := r.longChain("policies", filterKey.Of(l.Options), func(i int) []clause {
			return []clause{
				addrIs(sourceOffset, unusedAddr(i)), protocolIs(unix.IPPROTO_TCP), portWithin(443, 443), drop,
			}
		})
		forward := r.hook("forward", nftables.ChainTypeFilter, nftables.ChainHookForward, nftables.ChainPriorityFilter)
		r.add(forward, conntrackHas(expr.CtKeySTATE, expr.CtStateBitESTABLISHED|expr.CtStateBitRELATED), count, accept)
		r.add(forward, jump(rules))
		r.add(forward, count, accept)
		if err := r.commit(); err != nil {
			return err
		}
		if err := n.tuneConntrack(); err != nil {
			return err
		}
		filtered := r.bytesThrough(forward, "filtered bytes")
		switch {
		case n != l.client.node:
			l.expect(crossPodPaths, atLeast(filtered, bothWays))
		case l.balancer() == ipvsBalancer:
			// IPVS takes requests in and sends them anew, so only answers are forwarded.
			l.expect([]vocab.Path{vocab.Pod, vocab.SameNode}, atLeast(filtered, bothWays))
			l.expect(onlyService, atLeast(filtered, returned))
		default:
			l.expect(podPaths, atLeast(filtered, bothWays))
		}
	}
	return nil
}

// addBlackHole keeps the nodes from telling pods that a packet was too big,
// where the pods' MTU was set above what fits.
func addBlackHole(_ context.Context, l *lab) error {
	if !l.blackHole() {
		return nil
	}
	const unreachable, fragmentationNeeded = 3, 4
	var errs []error
	for _, n := range l.nodes {
		r, err := n.newRuleset("black-hole")
		if err != nil {
			return err
		}
		output := r.hook("output", nftables.ChainTypeFilter, nftables.ChainHookOutput, nftables.ChainPriorityFilter)
		r.add(output, protocolIs(unix.IPPROTO_ICMP),
			clause{transportField(0, 2), equals(unreachable, fragmentationNeeded)}, drop)
		errs = append(errs, r.commit())
	}
	return errors.Join(errs...)
}
