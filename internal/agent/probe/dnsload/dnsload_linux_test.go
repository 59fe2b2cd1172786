package dnsload

import (
	"bytes"
	"maps"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/ask"
)

var (
	loopback = netip.MustParseAddr("127.0.0.1")
	service  = Question{Name: "web.shop.svc.cluster.test.", Addr: netip.MustParseAddr("10.1.2.3")}
)

func reply(t testing.TB, query *dns.Msg, code int, records ...string) *dns.Msg {
	m := new(dns.Msg).SetRcode(query, code)
	m.Compress = true
	for _, text := range records {
		rr, err := dns.NewRR(query.Question[0].Name + " 5 IN " + text)
		if err != nil {
			t.Error(err)
		}
		m.Answer = append(m.Answer, rr)
	}
	return m
}

// serve starts a server that closes a TCP connection after 7 queries.
func serve(t *testing.T, tcp bool, handler dns.HandlerFunc) netip.AddrPort {
	t.Helper()
	started := make(chan struct{})
	server := &dns.Server{Addr: "127.0.0.1:0", Net: "udp", Handler: handler, MaxTCPQueries: 7}
	server.NotifyStartedFunc = func() { close(started) }
	if tcp {
		server.Net = "tcp"
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case <-started:
	case err := <-failed:
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Shutdown() })
	if tcp {
		return server.Listener.Addr().(*net.TCPAddr).AddrPort()
	}
	return server.PacketConn.LocalAddr().(*net.UDPAddr).AddrPort()
}

func TestAnswersAreCountedByWhatTheyWere(t *testing.T) {
	for tcp, silence := range map[bool]ask.Code{false: ask.Lost, true: dns.RcodeServerFailure} {
		var calls atomic.Int64
		at := serve(t, tcp, func(w dns.ResponseWriter, query *dns.Msg) {
			switch calls.Add(1) % 4 {
			case 0:
				_ = w.WriteMsg(reply(t, query, dns.RcodeSuccess, "A 10.1.2.3"))
			case 1:
				_ = w.WriteMsg(reply(t, query, dns.RcodeRefused))
			case 2:
				_ = w.WriteMsg(reply(t, query, dns.RcodeSuccess, "A 10.1.2.4"))
			default:
				if tcp {
					_ = w.WriteMsg(reply(t, query, dns.RcodeServerFailure))
				}
			}
		})
		spec := ask.Spec{
			From: loopback, To: at, Connections: 2, Pace: 200, Slice: probe.Slice{Duration: 199 * time.Millisecond},
		}
		got, err := Run(t.Context(), Request{Spec: spec, Question: service, TCP: tcp}, func() error { return nil })
		want := map[ask.Code]int64{dns.RcodeSuccess: 10, dns.RcodeRefused: 10, ask.Wrong: 10, silence: 10}
		if err != nil || got.Good != 10 || got.Latency.Count != 10 || !maps.Equal(got.Codes, want) {
			t.Errorf("tcp=%v: got %+v, %v", tcp, got, err)
		}
	}
}

func answerTo(t testing.TB, q Question, edit func(*dns.Msg), code int, records ...string) (Query, []byte) {
	query, err := q.Query()
	var asked dns.Msg
	if err != nil || asked.Unpack(query.Message) != nil || asked.Question[0].Name != q.Name {
		t.Fatalf("query %x: %v", query.Message, err)
	}
	m := reply(t, &asked, code, records...)
	if edit != nil {
		edit(m)
	}
	packed, err := m.Pack()
	if err != nil {
		t.Fatal(err)
	}
	return query, packed
}

func TestCheck(t *testing.T) {
	miss, six := service, service
	miss.Absent, six.Addr = true, netip.MustParseAddr("fd00::1")
	wrong, right := ask.Reply{Code: ask.Wrong}, []string{"A 10.1.2.3"}
	for name, c := range map[string]struct {
		q       Question
		code    int
		records []string
		edit    func(*dns.Msg)
		want    ask.Reply
	}{
		"right":             {service, 0, right, nil, ask.Reply{Good: true}},
		"uncompressed":      {service, 0, right, func(m *dns.Msg) { m.Compress = false }, ask.Reply{Good: true}},
		"IPv6":              {six, 0, []string{"AAAA fd00::1"}, nil, ask.Reply{Good: true}},
		"empty":             {service, 0, nil, nil, wrong},
		"one more address":  {service, 0, []string{"A 10.1.2.3", "A 10.0.0.1"}, nil, wrong},
		"truncated":         {service, 0, right, func(m *dns.Msg) { m.Truncated = true }, wrong},
		"another question":  {service, 0, right, func(m *dns.Msg) { m.Question[0].Name = "other." }, wrong},
		"unknown service":   {service, 3, nil, nil, ask.Reply{Code: 3}},
		"miss":              {miss, 3, nil, nil, ask.Reply{Code: 3, Good: true}},
		"miss with address": {miss, 0, right, nil, wrong},
		"miss refused":      {miss, 5, nil, nil, ask.Reply{Code: 5}},
	} {
		if query, m := answerTo(t, c.q, c.edit, c.code, c.records...); query.Check(m) != c.want {
			t.Errorf("%s: got %+v", name, query.Check(m))
		}
	}
}

func FuzzCheck(f *testing.F) {
	query, m := answerTo(f, service, nil, dns.RcodeSuccess, "TXT hello", "A 10.1.2.3")
	f.Add(m)
	f.Add(m[:len(m)-1])
	f.Add(query.Message)
	f.Fuzz(func(t *testing.T, m []byte) {
		if query.Check(m).Good && !bytes.Contains(m, service.Addr.AsSlice()) {
			t.Error("good without the address")
		}
		_, _, _ = newCodec(query).Feed(m)
	})
}

func TestParseResolver(t *testing.T) {
	for want, text := range map[string]string{
		"fd00::a k8s.test": "search a.svc.k8s.test svc.k8s.test k8s.test corp.test\n" +
			"nameserver fd00::a\nnameserver 10.0.0.1\n",
		"10.0.0.9 k8s.test": "nameserver 10.0.0.9\nsearch svc.svc.k8s.test. svc.k8s.test.\n" +
			"options ndots:5",
		"its search list has no cluster domain": "nameserver 10.0.0.9\nsearch corp.test svc.corp.test",
		"it names no nameserver":                "#nameserver 10.0.0.9\nsearch a.svc.k8s.test svc.k8s.test",
	} {
		r, err := ParseResolver(text)
		got := r.Server.String() + " " + r.Domain
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func FuzzParseResolver(f *testing.F) {
	f.Add("nameserver 10.0.0.9\nsearch a.svc.k8s.test svc.k8s.test")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseResolver(text); err == nil && (!r.Server.IsValid() || r.Domain == "") {
			t.Errorf("got %+v", r)
		}
	})
}
