package importer_test

import (
	"strings"
	"testing"

	"tare/internal/importer"
)

// These samples are of the tools that sum up many tests in one table.
const (
	ciliumSummary = `🔥 Network Performance Test Summary [cilium-test-1]:
-----------
📋 Scenario     | Node       | Test    | Duration | Min  | Mean    | P50  | P99   | Transaction rate OP/s
-----------
📋 pod-to-pod   | same-node  | TCP_RR  | 10s      | 20µs | 49.5µs  | 45µs | 1.2ms | 20000.00
📋 host-to-pod  | other-node | TCP_CRR | 10s      | 90µs | 500µs   | 0s   | 2ms   | 2000.00
-----------
📋 Scenario     | Node       | Test             | Duration | Throughput Mb/s
-----------
📋 host-to-host | other-node | TCP_STREAM_MULTI | 10s      | 900.50
-----------
`
	netperfTables = `+---+
| RESULT TYPE | DRIVER | SCENARIO | PARALLELISM | HOST NETWORK | SERVICE | MESSAGE SIZE | SAMPLES | AVG VALUE |
+---+
| 📊 Stream Results | iperf3 | UDP_STREAM | 2 | false | true | 1024 | 3 | 800.500000 (Mb/s) |
| 📊 Rr Results | netperf | TCP_RR | 1 | true | false | 1024 | 3 | 9000.000000 (OP/s) |
+---+
| RESULT TYPE | DRIVER | SCENARIO | PARALLELISM | HOST NETWORK | SERVICE | MESSAGE SIZE | SAMPLES | AVG 99%TILE VALUE |
| RR Latency Results | netperf | TCP_RR | 1 | true | false | 1024 | 3 | 150.000000 (usec) |
+---+
| TYPE | DRIVER | SCENARIO | PARALLELISM | HOST NETWORK | SERVICE | MESSAGE SIZE | SAMPLES | AVG VALUE |
| UDP Loss Percent | iperf3 | UDP_STREAM | 2 | false | true | 1024 | 3 | 0.000000 |
+---+
| RESULT TYPE | DRIVER | ROLE | SCENARIO | HOST NETWORK | MESSAGE SIZE | IDLE CPU |
| Node CPU Utilization | iperf3 | Client | UDP_STREAM | false | 1024 | 70.000000 |
`
	longhornSummary = `FIO Benchmark Summary
For: test_device
Mode: full
=========================
Bandwidth in KiB/sec (Read/Write)
    Sequential:            2,000 / 1,000
  CPU Idleness:                      70%

Latency in ns (Read/Write)
        Random:        1,500,000 / 90,000
`
	longhornComparison = `FIO Benchmark Comparison Summary
For: local vs replicated
                     local   vs     replicated    :      Change
IOPS (Read/Write)
        Random:  4,000 / 3,000   vs   2,000 / 600    :   -50.00% / -80.00%
`
)

func tableToolCases() []readerCase {
	const longhorn = "disk,engine=longhorn-kbench,pattern="
	return []readerCase{
		{"cilium", ciliumSummary,
			"same-node tcp-rr,engine=cilium rate=20000 latency-mean=4.95e-05 latency-p50=4.5e-05 latency-p99=0.0012\n" +
				"pod tcp-crr,engine=cilium,scenario=host-to-pod rate=2000 latency-mean=0.0005 latency-p99=0.002\n" +
				"host tcp-stream,direction=forward,engine=cilium,streams=several throughput=9.005e+08", ""},
		{"cilium's title alone", strings.SplitAfter(ciliumSummary, "\n")[0], "", "no rows"},
		{"cilium's row alone", strings.SplitAfter(ciliumSummary, "\n")[4], "", "no line of column titles"},
		{"k8s-netperf's row alone", strings.SplitAfter(netperfTables, "\n")[3], "", "no line of column titles"},
		{"k8s-netperf's tables", netperfTables,
			"service udp-stream,driver=iperf3,engine=k8s-netperf,size=1KiB,streams=2 throughput=8.005e+08 loss=0\n" +
				"host tcp-rr,driver=netperf,engine=k8s-netperf,size=1KiB rate=9000 latency-p99=0.00015", ""},
		{"Longhorn's summary", longhornSummary,
			longhorn + "read,test=bandwidth bandwidth=2.048e+06 read-bandwidth=2.048e+06\n" +
				longhorn + "write,test=bandwidth bandwidth=1.024e+06 write-bandwidth=1.024e+06\n" +
				longhorn + "randread,test=latency latency-mean=0.0015 read-latency-mean=0.0015\n" +
				longhorn + "randwrite,test=latency latency-mean=9e-05 write-latency-mean=9e-05", ""},
		{"Longhorn's comparison", longhornComparison,
			"local " + longhorn + "randread,test=iops iops=4000\n" +
				"local " + longhorn + "randwrite,test=iops iops=3000\n" +
				"replicated " + longhorn + "randread,test=iops iops=2000\n" +
				"replicated " + longhorn + "randwrite,test=iops iops=600", ""},
		{"Longhorn with one job", strings.Replace(longhornSummary, "full", "sequential-read-iops", 1), "",
			"under the label of another"},
	}
}

func TestCutSummariesGiveNoWrongNumber(t *testing.T) {
	for _, text := range []string{ciliumSummary, netperfTables, longhornSummary, longhornComparison} {
		whole, _ := importer.Measurements([]byte(text))
		for end := range text {
			cut, _ := importer.Measurements([]byte(text[:end]))
			if wrong := unknownValue(cut, whole); wrong != nil {
				t.Errorf("cut after %q: got %+v", text[max(0, end-40):end], wrong)
			}
		}
	}
}
