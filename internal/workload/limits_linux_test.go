package workload_test

import (
	"slices"
	"testing"
	"time"

	"tare/internal/agent"
	"tare/internal/agent/probe"
	"tare/internal/param"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/unit"
	"tare/internal/vocab"
)

const commandWithServer = `command args=["true"] server=["iperf3","-s","-B","{address}","-p","{port}"]`

// everyServer lists each workload that has a path, once for each of its engines and servers.
func everyServer() []string {
	all := []string{"http server=nginx", commandWithServer}
	for _, kind := range networkKinds() {
		engine, hasEngines := param.Find(kind.Params, "engine")
		for _, name := range engine.Choices {
			all = append(all, kind.Name+" engine="+name)
		}
		if _, hasSize := param.Find(kind.Params, "size"); hasSize && !hasEngines {
			all = append(all, kind.Name+" size=1MiB")
		}
	}
	return all
}

// heldPorts claims ports until there are no more, to find how many others hold.
func heldPorts(t *testing.T, at *target.Endpoint) int {
	t.Helper()
	held := at.Ports.Count()
	one := agent.ClaimRequest{Addr: at.Addr, Range: at.Ports, Count: 1}
	for ; ; held-- {
		_, claim, err := agent.Claim.Start(t.Context(), at.Conn, one)
		if err != nil {
			return held
		}
		defer func() {
			_, err := claim.Stop(t.Context())
			must(t, err)
		}()
	}
}

func TestServersHoldThePortsThatTheyDeclare(t *testing.T) {
	site := labSite(t)
	for _, text := range everyServer() {
		l := parse(t, text)
		for _, path := range []vocab.Path{vocab.Service, vocab.Proxy} {
			if !slices.Contains(l.Paths, path) {
				continue
			}
			t.Run(text+" on "+string(path), func(t *testing.T) {
				site.Path = path
				l.start(t, site)
				if got, want := heldPorts(t, site.Group.Server()), l.PortsOn(target.Description{}, path); got != want {
					t.Errorf("it holds %d ports, and declares %d", got, want)
				}
			})
		}
	}
}

const testCap unit.BitRate = 8e6

func TestWorkloadsThatCannotPaceRefuseACap(t *testing.T) {
	for _, text := range []string{
		"tcp-stream engine=netperf", "udp-stream engine=netperf", "tcp-rr engine=netperf size=64KiB",
		"http", "http engine=wrk", "http offered=1000/s",
		"dns offered=max", "dns engine=dnsperf", "dns offered=50000/s",
		"redis", "http-download", "ftp", commandWithServer,
	} {
		if err := parse(t, text).KeepsTo(testCap); err == nil {
			t.Errorf("%s claims to keep to %v", text, testCap)
		}
	}
	must(t, parse(t, "tcp-rr engine=netperf").KeepsTo(testCap))
}

func TestWorkloadsKeepToACapThatTheyAccept(t *testing.T) {
	testenv.Speed(t)
	site := labSite(t)
	site.MaxLoad = testCap
	for text, doubted := range map[string]bool{
		"tcp-stream size=16KiB streams=2": false, "tcp-stream size=16KiB engine=iperf3": false,
		"udp-stream": false, "udp-stream offered=1Gbit": false, "udp-stream engine=iperf3": false,
		"tcp-rr size=32KiB": true, "udp-rr size=32KiB": true, "tcp-crr size=32KiB": true,
		"tcp-rr size=32KiB engine=sockperf": true, "tcp-rr size=1B": false,
		"http offered=900/s": false, "dns": false, "scp size=1MiB": false,
	} {
		t.Run(text, func(t *testing.T) {
			l := parse(t, text)
			must(t, l.KeepsTo(testCap))
			instance := l.start(t, site)
			began := time.Now()
			o, err := instance.Trial(t.Context(), probe.Slice{Duration: time.Second})
			must(t, err)
			sent := 8 * float64(max(o.Traffic.Sent, o.Traffic.Returned)) / (time.Since(began) - l.Overhead).Seconds()
			if sent <= 0 || sent > 1.25*float64(testCap) {
				t.Errorf("it sent %.3g bit/s under a cap of %v", sent, testCap)
			}
			if slices.ContainsFunc(o.Doubts, func(d record.Doubt) bool { return d.Code == "rate-capped" }) != doubted {
				t.Errorf("a rate of %v has the doubts %v", o.Values[record.Rate], o.Doubts)
			}
		})
	}
}
