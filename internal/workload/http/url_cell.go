package http

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/httpload"
	"tare/internal/target"
	"tare/internal/workload"
	"tare/internal/workload/requests"
)

// A urlCell is the workload against the user's own server, from one client.
type urlCell struct {
	urlLoad
	site workload.Site
	// found is the first good reply, and where it came from.
	found httpload.Answer
}

// open makes sure that the server gives the reply that is expected, before any load.
func (l urlLoad) open(ctx context.Context, site workload.Site) (*urlCell, error) {
	c := &urlCell{urlLoad: l, site: site}
	if err := c.findServer(ctx); err != nil {
		return nil, l.request.scrub(fmt.Errorf("%s %v: %w", l.request.Method, l.request.url, err))
	}
	return c, nil
}

func (l urlLoad) start(ctx context.Context, site workload.Site) (workload.Instance, error) {
	c, err := l.open(ctx, site)
	if err != nil {
		return nil, err
	}
	return workload.TrialFunc(func(ctx context.Context, slice probe.Slice) (workload.Outcome, error) {
		o, err := c.trial(ctx, slice)
		return o, l.request.scrub(err)
	}), nil
}

// findServer bears with a server that fails some of its requests. One that refuses them
// is asked less often, since wrong passwords can lock an account.
func (c *urlCell) findServer(ctx context.Context) (err error) {
	const mostFailures, mostRefusals, timeout = 20, 3, 10 * time.Second
	attempt := httpload.Attempt{Target: c.request.Target, KeepAlive: c.keepAlive, Timeout: timeout}
	if c.site.MaxLoad > 0 {
		attempt.MostBytes = c.allowance(c.site.MaxLoad)
	}
	began := time.Now()
	for tries := 1; ; tries++ {
		if c.found, err = agent.TryURL.Call(ctx, c.site.Endpoint.Conn, attempt); err != nil {
			return err
		}
		status := c.found.Status
		if err := c.checkCap(); err != nil || c.request.Accepts(status) {
			return err
		}
		isFailure := status == 0 || status == statusTooMany || status >= 500
		if tries >= mostFailures || tries >= mostRefusals && (!isFailure || time.Since(began) > timeout) {
			return c.wrongReply(tries)
		}
		select {
		case <-time.After(max(probe.Pace(c.Offered).Due(1), probe.Pace(modestRate).Due(1))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// opening returns what each request takes beside its message, where each needs a connection of its own.
func (c *urlCell) opening() (cost httpload.Bytes) {
	if c.keepAlive && !c.found.Last {
		return cost
	}
	const packets = 2 * packetBytes
	return httpload.Bytes{Sent: c.found.Handshake.Sent + packets, Received: c.found.Handshake.Received + packets}
}

func (c *urlCell) checkCap() error {
	return cmp.Or(
		c.checkFits("request", c.found.Exchange.Sent+c.opening().Sent, c.site.MaxLoad),
		c.checkFits("reply", c.found.Exchange.Received+c.opening().Received, c.site.MaxLoad))
}

const (
	statusBadRequest   = 400
	statusUnauthorized = 401
	statusForbidden    = 403
	statusNotFound     = 404
	statusMisdirected  = 421
	statusTooMany      = 429
)

func (c *urlCell) wrongReply(tries int) error {
	status, to := c.found.Status, c.found.To
	if status == 0 {
		return fmt.Errorf("none of %d tries got a good reply, and at the last %s closed the connection instead; "+
			"check http:// against https://, and whether it wants a client certificate, as a mesh may", tries, to)
	}
	advice := "check the request"
	switch {
	case status/100 == 3 && c.found.Location != "":
		advice = "it redirects to " + withoutQuery(c.found.Location) + " and tare follows no redirect, so give that URL"
	case status == statusUnauthorized || status == statusForbidden:
		advice = "check the credentials, as in 'headers=[Authorization: Bearer $TOKEN]'"
	case status == statusNotFound || status == statusMisdirected:
		advice = "check the path, and give an Ingress the name that it routes by, as in 'headers=[Host: NAME]'"
	case status == statusBadRequest && !c.request.Secure:
		advice = "check the request, and whether the port wants https://"
	case status >= 500:
		advice = "check the server and its backends"
	}
	return fmt.Errorf("none of %d tries got the status %v, and at the last %s answered %d; "+
		"%s, or expect it with status=%[4]d", tries, c.request.statuses, to, status, advice)
}

// withoutQuery leaves out the parts of a redirect that often hold a token.
func withoutQuery(location string) string {
	const longest = 200
	u, err := url.Parse(location)
	if err != nil || len(u.Host+u.Path) > longest {
		return "another URL"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

func (c *urlCell) trial(ctx context.Context, slice probe.Slice) (o workload.Outcome, err error) {
	client := *c.site.Endpoint
	client.Addr = c.found.From // The route to the server decides, and not the address that tare's own servers use.
	var replyBytes int64
	if c.site.MaxLoad > 0 {
		replyBytes = c.allowance(c.site.MaxLoad) - c.opening().Received
	}
	ready, err := requests.Prepare(ctx, c.Load, &target.Group{Clients: []*target.Endpoint{&client}}, c.found.To, slice,
		agent.RunURL, func(spec ask.Spec) httpload.TargetRequest {
			return httpload.TargetRequest{
				Spec: spec, Target: c.request.Target, KeepAlive: c.keepAlive, ReplyBytes: replyBytes,
			}
		})
	if err != nil {
		return o, err
	}
	tally, err := ready.Run(ctx)
	if err != nil {
		return o, err
	}
	c.SetTally(&o, tally)
	o.Count("client-cpu-ns", int64(tally.CPU))
	o.Count("resent", tally.Resent)
	o.Busiest = min(1, tally.CPU.Seconds()/tally.Elapsed.Seconds()/float64(c.Threads))
	requests.SetCPU(&o, requests.CPUClient, tally.CPU)
	c.doubt(&o, tally)
	err = requests.CountsOf(tally, func(code ask.Code) string { return "status-" + strconv.Itoa(int(code)) }).AddTo(&o)
	return o, err
}

// doubt notes where the load was not quite what its parameters say.
func (c *urlCell) doubt(o *workload.Outcome, tally ask.Tally) {
	c.doubtAddress(o)
	// Servers close a connection after some hundred requests, and a tenth is far more than that.
	if reopened := tally.Flows - int64(c.Connections); c.keepAlive && 10*reopened > tally.AllAnswered {
		o.AddDoubt("connections-closed", fmt.Sprintf(
			"the server closed kept connections, so %d of %d requests in a trial opened a new one, "+
				"and their latency includes that; give keep-alive=off to compare like with like, "+
				"or fewer connections= if they idle too long", reopened, tally.AllAnswered))
	}
}

func (c *urlCell) doubtAddress(o *workload.Outcome) {
	if c.found.Others > 0 {
		o.AddDoubt("one-address", fmt.Sprintf(
			"%s has %d addresses, and all requests went to %s; to measure another, put it in the URL "+
				"and the name in a Host header", c.request.Host, c.found.Others+1, c.found.To.Addr()))
	}
}
