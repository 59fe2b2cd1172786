package server_test

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
	"tare/internal/agent/probe/dnsload"
	"tare/internal/agent/probe/httpload"
	"tare/internal/agent/rpc"
	"tare/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serveNetwork starts the server of a trial, and returns the request for its client.
func serveNetwork(t *testing.T, conn *rpc.Conn, spec probe.Spec) (probe.ClientRequest, *rpc.Running[probe.Tally]) {
	t.Helper()
	listen := probe.Listen{Addr: loopback, Ports: probe.PortRange{First: 27200, Last: 27231}, Token: probe.NewToken()}
	port, server, err := agent.ServeNetwork.Start(t.Context(), conn, probe.ServerRequest{Listen: listen, Spec: spec})
	check(t, err)
	dial := probe.Dial{From: loopback, To: netip.AddrPortFrom(loopback, port), Token: listen.Token}
	return probe.ClientRequest{Dial: dial, Spec: spec}, server
}

func slowRequests(duration time.Duration) probe.Spec {
	return probe.Spec{Mode: probe.TCPRR, Slice: probe.Slice{Duration: duration}, Size: 1, Forward: 1, Pace: 10}
}

func TestEachWorkerHasItsOwnCPUAccount(t *testing.T) {
	testenv.Speed(t)
	clients, servers := startAgent(t), startAgent(t)
	stream := probe.Spec{Mode: probe.TCPStream, Slice: probe.Slice{Duration: 2 * time.Second}, Size: 64, Forward: 1}
	heavyRequest, _ := serveNetwork(t, servers.Conn, stream)
	lightRequest, _ := serveNetwork(t, servers.Worker(1), slowRequests(2*time.Second))
	var heavy, light probe.Tally
	ready, err := agent.Prepare(t.Context(),
		agent.NewLoad("heavy", agent.RunNetwork, clients.Conn, heavyRequest, &heavy),
		agent.NewLoad("light", agent.RunNetwork, clients.Worker(1), lightRequest, &light))
	check(t, err)
	check(t, ready.Run(t.Context()))
	// In one process the two would be equal.
	if light.Messages == 0 || light.CPU <= 0 || 3*light.CPU > heavy.CPU {
		t.Errorf("%d requests used %v of CPU, beside %v for a saturating stream", light.Messages, light.CPU, heavy.CPU)
	}
}

// useWorkers calls three workers, and returns the process ids of the agent's children.
func (a testAgent) useWorkers(t *testing.T) []int {
	t.Helper()
	for number := range 3 {
		_, err := agent.ProbeCPU.Call(t.Context(), a.Worker(number), rpc.None{})
		check(t, err)
	}
	return a.children(t)
}

func (a testAgent) children(t *testing.T) (pids []int) {
	t.Helper()
	all, err := procfs.AllProcs()
	check(t, err)
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PPID == a.cmd.Process.Pid {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func TestRenewReplacesEveryWorkerAndNoneOutlivesTheAgent(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"closed", "killed"} {
		a := startAgent(t)
		before := a.useWorkers(t)
		_, err := agent.Renew.Call(t.Context(), a.Conn, rpc.None{})
		check(t, err)
		after := a.children(t)
		survived := slices.ContainsFunc(before, func(pid int) bool { return slices.Contains(after, pid) })
		if len(before) != 3 || len(after) != 3 || survived {
			t.Errorf("the workers %v were renewed as %v", before, after)
		}
		if how == "killed" {
			check(t, a.cmd.Process.Kill())
		}
		_ = a.Close()
		for _, pid := range after {
			await(t, "the workers of an agent that was "+how, func() bool { return processEnded(strconv.Itoa(pid)) })
		}
	}
}

func TestEveryWorkerKeepsTheAgentsCPU(t *testing.T) {
	t.Parallel()
	testenv.TwoCPUs(t)
	runtime.LockOSThread() // The pinned thread ends with the test.
	var pinned unix.CPUSet
	check(t, unix.SchedGetaffinity(0, &pinned))
	for cpu := 0; pinned.Count() > 1; cpu++ {
		pinned.Clear(cpu)
	}
	check(t, unix.SchedSetaffinity(0, &pinned))
	workers := startAgent(t).useWorkers(t)
	if len(workers) != 3 {
		t.Fatalf("the workers are %v, want 3", workers)
	}
	for _, pid := range workers {
		var allowed unix.CPUSet
		check(t, unix.SchedGetaffinity(pid, &allowed))
		if allowed != pinned {
			t.Errorf("worker %d may run on %d CPUs, want the agent's one", pid, allowed.Count())
		}
	}
}

func TestEveryWorkerHasSSBD(t *testing.T) {
	t.Parallel()
	testenv.SSBD(t)
	a := startAgent(t, agent.SSBDFlag)
	for number := range 3 {
		states, err := agent.StoreBypass.Call(t.Context(), a.Worker(number), rpc.None{})
		if err != nil || !slices.Equal(states, []string{"thread mitigated"}) {
			t.Errorf("worker %d reports %q, %v", number, states, err)
		}
	}
}

func pacedSpec(to net.Addr) ask.Spec {
	return ask.Spec{
		From: loopback, To: netip.MustParseAddrPort(to.String()),
		Connections: 1, Pace: 100, Slice: probe.Slice{Duration: 95 * time.Millisecond},
	}
}

func TestSlowLoadDoesNotStartTheOthersEarly(t *testing.T) {
	t.Parallel()
	a, b := startAgent(t), startAgent(t)
	var requests, queries atomic.Int64
	web := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer web.Close()
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(loopback, 0)))
	check(t, err)
	defer socket.Close()
	go func() {
		_ = dns.ActivateAndServe(nil, socket, dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
			queries.Add(1)
			_ = w.WriteMsg(new(dns.Msg).SetRcode(query, dns.RcodeNameError))
		}))
	}()
	rrRequest, rrServer := serveNetwork(t, b.Worker(1), slowRequests(50*time.Millisecond))
	// The slow load's first request takes longer than the whole of each other load.
	var first sync.Once
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		first.Do(func() { time.Sleep(time.Second) })
	}))
	defer slow.Close()

	var rr probe.Tally
	var tallies [3]ask.Tally
	get := func(server *httptest.Server) httpload.ClientRequest {
		return httpload.ClientRequest{Spec: pacedSpec(server.Listener.Addr()), KeepAlive: true}
	}
	question := dnsload.Question{Name: "a.test", Absent: true}
	query := dnsload.Request{Spec: pacedSpec(socket.LocalAddr()), Question: question}
	ready, err := agent.Prepare(t.Context(),
		agent.NewLoad("rr", agent.RunNetwork, a.Conn, rrRequest, &rr),
		agent.NewLoad("http", agent.RunHTTP, a.Worker(1), get(web), &tallies[0]),
		agent.NewLoad("dns", agent.RunDNS, a.Worker(2), query, &tallies[1]),
		agent.NewLoad("slow", agent.RunHTTP, b.Conn, get(slow), &tallies[2]))
	check(t, err)
	// The first HTTP request only opens the connection.
	if requests.Load() > 1 || queries.Load() > 0 {
		t.Errorf("%d HTTP requests and %d DNS queries came before the start", requests.Load(), queries.Load())
	}
	select {
	case <-rrServer.Done():
		t.Error("the tcp-rr trial ended before the start")
	default:
	}
	check(t, ready.Run(t.Context()))
	if rr.AllMessages == 0 {
		t.Error("no tcp-rr request was answered")
	}
	for i, tally := range tallies {
		if tally.Good != 10 {
			t.Errorf("load %d had %d good replies, want 10", i, tally.Good)
		}
	}
}

func TestReleasedLoadsOverlap(t *testing.T) {
	t.Parallel()
	a, b := startAgent(t), startAgent(t)
	conns := []*rpc.Conn{a.Conn, a.Worker(1), b.Conn}
	// No server answers its load's first counted request until every load has sent one.
	var sent sync.WaitGroup
	sent.Add(len(conns))
	loads, tallies := make([]agent.Load, len(conns)), make([]ask.Tally, len(conns))
	for i, conn := range conns {
		var requests atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			if requests.Add(1) == 2 {
				sent.Done()
				sent.Wait()
			}
		}))
		// Close would wait for a handler that a failure has left waiting.
		defer server.Config.Close()
		request := httpload.ClientRequest{Spec: pacedSpec(server.Listener.Addr()), KeepAlive: true}
		loads[i] = agent.NewLoad("load "+strconv.Itoa(i), agent.RunHTTP, conn, request, &tallies[i])
	}
	ready, err := agent.Prepare(t.Context(), loads...)
	check(t, err)
	check(t, ready.Run(t.Context()))
	for i, tally := range tallies {
		if tally.Good != 10 {
			t.Errorf("load %d had %d good replies, want 10", i, tally.Good)
		}
	}
}

func TestLoadThatFailsCancelsTheRest(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"getting ready", "waiting", "running"} {
		t.Run(when, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			a, b := startAgent(t), startAgent(t)
			goodRequest, goodServer := serveNetwork(t, a.Worker(1), slowRequests(time.Hour))
			badRequest, badServer := serveNetwork(t, a.Worker(2), slowRequests(time.Hour))
			if when == "getting ready" {
				badRequest.Token = probe.NewToken()
			}
			ready, err := agent.Prepare(ctx,
				agent.NewLoad("good", agent.RunNetwork, a.Conn, goodRequest, new(probe.Tally)),
				agent.NewLoad("bad", agent.RunNetwork, b.Conn, badRequest, new(probe.Tally)))
			if when != "getting ready" {
				check(t, err)
				if when == "waiting" {
					_ = b.Close()
				} else {
					time.AfterFunc(200*time.Millisecond, badServer.Cancel)
				}
				err = ready.Run(ctx)
			}
			if err == nil || !strings.HasPrefix(err.Error(), "bad: ") {
				t.Errorf("got %v, want the error of the bad load", err)
			}
			// The good load's server would run for an hour, had its client not gone.
			if _, err := goodServer.Wait(ctx); err == nil || ctx.Err() != nil {
				t.Errorf("the good load was not cancelled: its server ends with %v", err)
			}
		})
	}
}
