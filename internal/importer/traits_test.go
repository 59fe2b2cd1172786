package importer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tare/internal/importer"
	"tare/internal/record"
)

func udpJSON(host string, size int) string {
	return fmt.Sprintf(`{"start": {"connecting_to": {"host": %q}, "test_start": {"protocol": "UDP", "blksize": %d}},
"end": {"sum": {}, "sum_received": {"bits_per_second": 5}}}`, host, size)
}

// placesOf shows each trial's subject, its parameters of one name, and its doubts.
func placesOf(runs []*record.Run, name string) string {
	var places []string
	for _, run := range runs {
		for _, trial := range run.Trials {
			i := slices.IndexFunc(run.Plan.Workloads, func(w record.Workload) bool {
				return w.ID == trial.Workload && slices.Contains(w.Cells, trial.Cell)
			})
			place := trial.Subject + "/" + run.Plan.Workloads[i].Params[name].String()
			for _, doubt := range trial.Doubts {
				place += "!" + doubt.Code
			}
			places = append(places, place)
		}
	}
	return strings.Join(places, " ")
}

func TestWhatDiffersIsNeverPooled(t *testing.T) {
	node, pod, otherPod := iperfTo("192.0.2.1", 9), iperfTo("10.1.0.5", 1), iperfTo("10.1.3.7", 2)
	sized := func(size string) string { return "$ iperf3 -c a -l " + size + "\n" + iperfTo("a", 1) }
	with := func(congestion string) string { return "$ iperf3 -c a -C " + congestion + "\n" + iperfTo("a", 1) }
	redis := func(args string) string { return "$ redis-benchmark -q " + args + "\nGET: 5.0 requests per second\n" }
	netperf := func(size string) string {
		return "$ netperf -t TCP_RR -- -r " + size + "\n" + netperfBanner + netperfColumns
	}
	kbench := func(pods string) string {
		return "**** Pod Results ****\nNumber of created pods: " + pods + "\ncreate pod latency: 1 1 1 1\n"
	}
	type files = []string
	for _, c := range []struct {
		name, param string
		inputs      []files
		want        string
	}{
		{"targets in one file", "", []files{{"a", node + pod + node}}, "192.0.2.1/ 10.1.0.5/ 192.0.2.1/"},
		{"two pods in one file", "", []files{{"a", pod + otherPod}}, "10.1.0.5/ 10.1.3.7/"},
		{"two pods in named files", "", []files{{"far", pod, "near", otherPod}}, "10.1.0.5/ 10.1.3.7/"},
		{"two networks in numbered files", "", []files{{"1", node, "2", pod}}, "192.0.2.1/ 10.1.0.5/"},
		{"a new pod for each run", "", []files{{"run1", pod, "run2", otherPod}},
			"/!addresses-pooled /!addresses-pooled"},
		{"two pods in turn", "", []files{{"1", pod, "2", otherPod, "3", pod, "4", otherPod}},
			"10.1.0.5/ 10.1.3.7/ 10.1.0.5/ 10.1.3.7/"},
		{"a node port", "", []files{{"a", node + strings.Replace(node, "5201", "30080", 1)}},
			"192.0.2.1/ 192.0.2.1:30080/"},
		{"a target for each side", "target", []files{{"a", node + node}, {"a", pod}}, "/ / | /"},
		{"two targets on each side", "target", []files{{"a", node + pod}, {"a", otherPod + node}},
			"/192.0.2.1 /10.1.0.5 | /10.1.0.5!matched-by-order /192.0.2.1"},
		{"sizes", "size", []files{{"a", sized("1k") + sized("1024")}, {"a", sized("8K")}}, "/1KiB /1KiB | /8KiB"},
		{"a size that one side hides", "size", []files{{"a", sized("1k")}, {"a", pod}}, "/ | /"},
		{"set-ups in one file", "", []files{{"a", with("bbr") + with("reno")}}, "congestion=bbr/ congestion=reno/"},
		{"a set-up for each side", "congestion", []files{{"a", with("bbr")}, {"a", with("reno")}}, "/ | /"},
		{"pipelines", "pipeline", []files{{"a", redis("-P 16") + redis("-t get")}}, "/16 /1"},
		{"requests", "size", []files{{"a", netperf("1,1") + netperf("2k")}}, "/1B /2KiB"},
		{"depths", "depth", []files{{"a", fioJob(7, 1, 50, 1) + fioFooter + fioJob(7, 2, 60, 8) + fioFooter}}, "/1 /8"},
		{"pods", "pods", []files{{"a", kbench("5"), "b", kbench("50")}}, "/5 /50"},
		{"sizes that follow the MTU", "size", []files{{"a", udpJSON("a", 1448)}, {"a", udpJSON("a", 8949)}},
			"/mtu!size-differs | /mtu!size-differs"},
		{"sizes that were chosen", "size", []files{{"a", udpJSON("a", 1448)}, {"a", udpJSON("a", 1400)}},
			"/1448B | /1400B"},
		{"two MTUs on one side", "size", []files{{"a", udpJSON("a", 1448), "b", udpJSON("a", 1398)}}, "/1448B /1398B"},
	} {
		var inputs [][]*record.Run
		for _, input := range c.inputs {
			runs, err := readFolder(t, input...)
			if err != nil {
				t.Fatal(c.name, err)
			}
			inputs = append(inputs, runs)
		}
		importer.TellApart(inputs)
		var got []string
		for _, runs := range inputs {
			got = append(got, placesOf(runs, c.param))
		}
		if strings.Join(got, " | ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestBothEndsInOneFileCountOnce(t *testing.T) {
	rows := strings.SplitAfter(iperfRows(100), "\n")
	for name, text := range map[string]string{
		"iperf3":         sample(t, "forms/iperf3-server-tcp.json") + sample(t, "forms/iperf3-client-tcp.json"),
		"iperf3 trimmed": iperfRows(100) + rows[0] + rows[2],
		"iperf2 TCP":     sample(t, "generated/iperf2/tcp.txt") + sample(t, "generated/iperf2/tcp-server.txt"),
		"iperf2 UDP":     sample(t, "generated/iperf2/udp-server.txt") + sample(t, "generated/iperf2/udp.txt"),
	} {
		run := read(t, name, text)
		if len(run.Trials) != 1 || len(run.Plan.Workloads) != 1 || run.Trials[0].Values[record.Throughput] == 0 {
			t.Errorf("%s: got %+v, want one trial, of what was received", name, run.Trials)
		}
	}
}

func TestRoundsMayCountFromZero(t *testing.T) {
	run := read(t, "table", "round,"+shortHeader+"0,a,w,rate,rps,1\n1,a,w,rate,rps,2\n,b,w,rate,rps,3\n")
	if got := fmt.Sprint(run.Trials[0].Round, run.Trials[1].Round, run.Trials[2].Round); got != "1 2 0" {
		t.Errorf("got the rounds %s, want 1, 2 and none", got)
	}
}

func TestSyncLatencyIsPrimaryWhereAJobSyncs(t *testing.T) {
	for _, file := range []string{"forms/fio-sync.json", "forms/fio-sync.normal"} {
		metrics := read(t, file, sample(t, file)).Plan.Workloads[0].Metrics
		if !slices.ContainsFunc(metrics, func(m record.Metric) bool {
			return m.Name == "sync-latency-p99" && m.Primary
		}) {
			t.Errorf("%s: got %+v", file, metrics)
		}
	}
}
