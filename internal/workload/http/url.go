package http

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/lists"
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/unit"
	"tare/internal/vocab"
	"tare/internal/workload"
	"tare/internal/workload/requests"
)

// This file describes http with url=. Tare has only the client there, so the workload has
// no path, no proofs and no round trip, and of all CPU time it knows only the client's.

const (
	// modestRate is what the user's own server gets unless they ask for more.
	modestRate unit.Rate = 100
	// disruptiveRate is where a fixed rate may well be all that a server can take.
	disruptiveRate unit.Rate = 10_000
)

// withURL lets a kind that loads tare's own servers load the user's instead.
func withURL(kind workload.Kind) workload.Kind {
	describeOwn, startOwn := kind.Describe, kind.Start
	kind.Params = slices.Concat(kind.Params, param.List(workload.URLKey), requestKeys())
	kind.Expand = refuseIgnored
	kind.Describe = func(v param.Values) (workload.Description, error) {
		if !hasURL(v) {
			return describeOwn(v)
		}
		l, err := readURLLoad(v)
		if err != nil {
			return workload.Description{}, err
		}
		return l.describe()
	}
	kind.Start = func(ctx context.Context, site workload.Site, v param.Values) (workload.Instance, error) {
		if !hasURL(v) {
			return startOwn(ctx, site, v)
		}
		l, err := readURLLoad(v)
		if err != nil {
			return nil, err
		}
		return l.start(ctx, site)
	}
	return kind
}

func hasURL(v param.Values) bool {
	_, has := workload.URLKey.Lookup(v)
	return has
}

// refuseIgnored refuses the parameters that would have no effect.
func refuseIgnored(given param.Values) ([]param.Values, error) {
	isGiven := func(decl param.Decl) bool {
		_, has := given[decl.Name]
		return has
	}
	if !hasURL(given) {
		if decl, found := lists.Find(requestKeys(), isGiven); found {
			return nil, fmt.Errorf("%s= is for your own server, so it needs url=", decl.Name)
		}
		return []param.Values{given}, nil
	}
	if decl, found := lists.Find(param.List(tlsKey, sizeKey, serverKey), isGiven); found {
		return nil, fmt.Errorf("%s= is for tare's own server; with url= the URL and its server decide that", decl.Name)
	}
	if engine, chosen := engines.Key().Lookup(given); chosen && engine != workload.Builtin {
		return nil, fmt.Errorf("only the built-in client takes url=, and not %s", engine)
	}
	return []param.Values{given}, nil
}

// A urlLoad is the workload's parameters where it has a URL.
type urlLoad struct {
	requests.Load
	keepAlive bool
	request   *request
	// neverWaits is set where a request that finds no free connection opens one.
	neverWaits bool
}

func readURLLoad(v param.Values) (urlLoad, error) {
	l := readLoad(v)
	if l.Background.Runs() {
		return urlLoad{}, target.Unsupported("background= fills the path to tare's own server, and url= has none")
	}
	r, err := readRequest(v)
	_, neverWaits := duringKey.Lookup(v)
	return urlLoad{l.Load, l.keepAlive, r, neverWaits}, err
}

func (l urlLoad) describe() (workload.Description, error) {
	p := l.Description("http", 0, requests.CPUClient)
	p.Needs.Capabilities, p.Loads = []target.Capability{target.HasCompute}, vocab.Network
	for i, m := range p.Metrics {
		switch m.Name {
		case requests.Errors: // A server that fails fast must not pass for a fast one.
			p.Metrics[i].Primary, p.Metrics[i].IsAmount = true, true
		case requests.CPUClient:
			p.Metrics[i].Help = "The load generator's CPU time for each good reply. The server's is not measured."
		}
	}
	if !p.Paced || l.Offered > disruptiveRate {
		p.Allow = target.Disruptive
	}
	p.Least = probe.Slice{Warmup: 200 * time.Millisecond, Duration: time.Second}
	err := cmp.Or(l.Check(), l.DescribeBuiltin(&p))
	p.Sends = l.notice()
	p.KeepsTo = func(maxLoad unit.BitRate) error {
		message, _ := l.request.Message(l.keepAlive) // Its parts have been checked.
		return l.checkFits("request", int64(len(message)), maxLoad)
	}
	return p, err
}

func (l urlLoad) notice() string {
	rate, connections := "as fast as it answers", fmt.Sprintf("%d kept connections", l.Connections)
	if l.Offered != requests.Max {
		rate = "at " + l.Offered.String()
	}
	switch {
	case l.neverWaits && l.keepAlive:
		connections += ", and more while those are busy"
	case l.neverWaits:
		connections = "a new connection each"
	case !l.keepAlive:
		connections = fmt.Sprintf("a new connection each, up to %d at once", l.Connections)
	}
	text := fmt.Sprintf("%v, %s on %s", l.request, rate, connections)
	if !l.request.Secure && len(l.request.secrets) > 0 {
		text += "; its secrets travel unencrypted"
	}
	return text
}

// allowance returns how many bytes each request, and each reply, may put on the wire under a cap.
func (l urlLoad) allowance(maxLoad unit.BitRate) int64 {
	// Each trial first sends one request on each connection.
	const shortestTrial = time.Second
	opening := float64(l.Connections) / cmp.Or(l.Given.Duration, shortestTrial).Seconds()
	return int64(float64(maxLoad) / 8 / (float64(l.Offered) + opening))
}

// packetBytes is about what the headers of a message's packet and of an acknowledgement take.
const packetBytes = 150

// checkFits refuses a rate at which messages of this size exceed a cap.
func (l urlLoad) checkFits(what string, size int64, maxLoad unit.BitRate) error {
	switch {
	case maxLoad == 0:
	case l.Offered == requests.Max:
		return target.Unsupported("http keeps to the subject's cap of %v only at a fixed rate; give offered=", maxLoad)
	case size+packetBytes > l.allowance(maxLoad):
		return target.Unsupported("at offered=%v the subject's cap of %v leaves %d bytes for each %s, "+
			"and one takes at least %d; lower offered= or connections=",
			l.Offered, maxLoad, l.allowance(maxLoad), what, size+packetBytes)
	}
	return nil
}
