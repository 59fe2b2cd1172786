package importer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// iperfRows is the summary of a TCP test, with nothing above it but its titles.
func iperfRows(megabits int) string {
	return fmt.Sprintf("[ ID] Interval           Transfer     Bitrate         Retr\n"+
		"[  5]   0.00-8.00   sec  %[1]d MBytes  %[1]d Mbits/sec    0   sender\n"+
		"[  5]   0.00-8.00   sec  %[1]d MBytes  %[1]d Mbits/sec        receiver\n", megabits)
}

func iperfTo(host string, megabits int) string {
	return "Connecting to host " + host + ", port 5201\n" + iperfRows(megabits) + "\niperf Done.\n"
}

// fioJob is one job's figures, printed at so many minutes past the hour.
func fioJob(pid, minute, iops, depth int) string {
	return fmt.Sprintf("j: (groupid=0, jobs=1): err= 0: pid=%d: Mon Jun  2 09:%02d:00 2025\n"+
		"  read: IOPS=%d, BW=%[4]dKiB/s (%[4]dkB/s)(9MiB/20000msec)\n  cpu          : usr=1.00%%, sys=2.00%%\n"+
		"     latency   : target=0, window=0, percentile=100.00%%, depth=%d\n", pid, minute, iops, 4*iops, depth)
}

const (
	fioFooter  = "\nRun status group 0 (all jobs):\n   READ: bw=1MiB/s\n"
	fioOpening = "j: (g=0): rw=randread, bs=(R) 4096B-4096B, (W) 4096B-4096B, (T) 4096B-4096B, ioengine=libaio, " +
		"iodepth=4\n"
	fioClients = "All clients: (groupid=0, jobs=2): err= 0: pid=0: Mon Jun  2 09:01:01 2025\n" +
		"  read: IOPS=700, BW=2800Ki (2867k)(18MiB/20000msec)\n"
	netperfColumns = "Mean         Throughput \nLatency                 \nMicroseconds            \n\n" +
		"50.00        200.00\n"
	netperfBanner = "MIGRATED TCP REQUEST/RESPONSE TEST from 0.0.0.0 (0.0.0.0) port 0 AF_INET to a () port 0 AF_INET\n"
	udpServerJSON = `{"start": {"accepted_connection": {}, "test_start": {"protocol": "UDP", "num_streams": 1}},
"intervals": [{"sum": {"seconds": 1, "bytes": 9000000, "omitted": true}}, {"sum": {"seconds": 1, "bytes": 1000000}},
{"sum": {"seconds": 0.5, "bytes": 2000000}}],
"end": {"sum": {"bytes": 0, "bits_per_second": 0, "lost_packets": 0, "packets": 3000}}}`
	udpTailJSON = `{"start": {"test_start": {"protocol": "UDP", "num_streams": 1, "blksize": 1000}},
"end": {"sum": {"packets": 1000, "lost_packets": 100},
"sum_sent": {"packets": 1000, "bytes": 1e6, "bits_per_second": 81},
"sum_received": {"packets": 400, "lost_packets": 100, "bytes": 3e5, "bits_per_second": 24}}}`
)

// mingled gives the lines of two processes in turn, each with its title.
func mingled(a, b string) string {
	var text strings.Builder
	ones, twos := slices.Collect(strings.Lines(a)), slices.Collect(strings.Lines(b))
	for i := range max(len(ones), len(twos)) {
		if i < len(twos) {
			text.WriteString("two:  " + twos[i])
		}
		if i < len(ones) {
			text.WriteString("one:  " + ones[i])
		}
	}
	return text.String()
}

func udpRows(seen int) string {
	return fmt.Sprintf("Connecting to host a, port 5201\n"+
		"[  5]   0.00-1.00   sec  100 MBytes  839 Mbits/sec  0.000 ms  0/1000 (0%%)  sender\n"+
		"[  5]   0.00-1.00   sec  %d MBytes  9 Mbits/sec  0.010 ms  0/%d (0%%)  receiver\n", seen/10, seen)
}

func pastedCases(t testing.TB) []readerCase {
	t.Helper()
	const (
		forward = "tcp-stream,direction=forward,engine=iperf3,streams=1 throughput="
		reverse = "tcp-stream,direction=reverse,engine=iperf3,streams=1 throughput="
		summed  = "tcp-stream,direction=forward,engine=iperf3,streams=2 throughput=3e+08"
		udp     = "udp-stream,direction=forward,engine=iperf3 throughput="
		named   = "disk,engine=fio,job=j iops="
		known   = "disk,block=4KiB,depth=4,engine=fio,jobs="
	)
	const unmatched = forward + "1e+06 !trimmed !unmatched-command\n" + forward + "2e+06 !trimmed !unmatched-command"
	first, second := fioJob(7, 1, 300, 4), fioJob(8, 1, 400, 4)
	clients := "hostname=a, be=0, 64-bit\nhostname=b, be=0, 64-bit\n" +
		strings.Repeat("<a> "+fioOpening+"<a> Starting 1 process\n", 2)
	picked := func(megabits int) string { return strings.SplitN(iperfRows(megabits), "\n", 2)[1] }
	udp2 := sample(t, "generated/iperf2/udp.txt")
	return []readerCase{
		{"a command gives the direction", "me@pod:~$ iperf3 -c a -R\n" + iperfRows(100) + iperfRows(200),
			reverse + "1e+08\n" + forward + "2e+08 !trimmed", ""},
		{"a pod named as the tool", "$ kubectl exec iperf3 -it -- /usr/bin/iperf3 -c a \\\n  --reverse\n" +
			iperfRows(100),
			reverse + "1e+08", ""},
		{"prose is no command", "It is slower with iperf3 -c a -R than here:\n" + iperfRows(100),
			forward + "1e+08 !trimmed", ""},
		{"commands listed above their output", "iperf3 -s &\niperf3 -c a -R\niperf3 -c a\n" + iperfRows(100) +
			iperfRows(200), reverse + "1e+08\n" + forward + "2e+08", ""},
		{"commands that match no output", "iperf3 -c a -l 1k\niperf3 -c a -R\niperf3 -c b\n" +
			iperfRows(1) + iperfRows(2),
			unmatched, ""},
		{"commands that differ in direction alone", "iperf3 -c a -R\niperf3 -c a\niperf3 -c a\n" + iperfRows(1) +
			iperfRows(2), unmatched, ""},
		{"a loop over a hidden option", "$ for l in 1k 8k; do iperf3 -c a -l $l; done\n" + iperfRows(100),
			forward + "1e+08 !unmatched-command", ""},
		{"summary rows picked out", picked(1) + picked(2),
			forward + "1e+06 !trimmed\n" + forward + "2e+06 !trimmed", ""},
		{"the sender's row alone", strings.Join(strings.SplitAfter(iperfRows(1), "\n")[:2], ""),
			"tcp-stream,direction=forward,engine=iperf3,streams=1 !sender-only !trimmed", ""},
		{"titled processes at once", mingled(iperfTo("a", 100), iperfTo("a", 200)), summed, ""},
		{"one of them killed", mingled(iperfTo("a", 100), "Connecting to host a, port 5202\n"), "", "ran at once"},
		{"titled processes in turn", mingled(iperfTo("a", 100), "") + mingled("", iperfTo("a", 200)),
			forward + "1e+08\n" + forward + "2e+08", ""},
		{"started with &", "$ iperf3 -c a &\n[1] 70\n$ iperf3 -c a -p 2 &\n" + iperfTo("a", 100) + iperfTo("a", 200),
			summed, ""},
		{"started in a loop", "$ for p in 1 2; do iperf3 -c a -p $p & done\n" + iperfTo("a", 100) + iperfTo("a", 200),
			summed, ""},
		{"a script that waits", "+ iperf3 -c a &\n+ iperf3 -c a &\n+ wait\n+ iperf3 -c a\n" + iperfTo("a", 100) +
			iperfTo("a", 200) + iperfTo("a", 1), summed + "\n" + forward + "1e+06", ""},
		{"a loop that waits", "$ for p in 1 2; do iperf3 -c a & wait; done\n" + iperfTo("a", 1) + iperfTo("a", 2),
			forward + "1e+06\n" + forward + "2e+06", ""},
		{"beside one that prints elsewhere", "$ iperf3 -c b >log &\n$ iperf3 -c a\n" + iperfTo("a", 1),
			forward + "1e+06 !unmatched-command !concurrent-jobs", ""},
		{"a UDP flow that died", udpRows(250), udp + "9e+06 loss=0.75 !tail-lost", ""},
		{"datagrams still on their way", udpRows(990), udp + "9e+06 loss=0", ""},
		{"a UDP flow that died, in JSON", udpTailJSON,
			"udp-stream,direction=forward,engine=iperf3,size=1000B throughput=24 loss=0.7 !tail-lost", ""},
		{"an old UDP flow that died", strings.Replace(oldIperfUDP, "250/1000", "0/250", 1),
			"udp-stream,direction=forward,engine=iperf3,offered=100Mbit throughput=2.5e+07 loss=0.75 " +
				"!tail-lost !estimated", ""},
		{"a server's JSON with no total", udpServerJSON, udp + "1.6e+07 loss=0", ""},

		{"fio runs between summaries", first + fioFooter + second + fioFooter, named + "300\n" + named + "400", ""},
		{"fio runs with one process ID", first + fioFooter + fioJob(7, 2, 400, 4) + fioFooter,
			named + "300\n" + named + "400", ""},
		{"fio runs with nothing between", first + fioJob(8, 2, 400, 4),
			named + "300 !trimmed\n" + named + "400 !trimmed", ""},
		{"fio jobs of one moment", first + second + fioFooter, "disk,engine=fio,job=j,jobs=2 iops=700", ""},
		{"fio cut between its jobs", fioOpening + "Starting 2 processes\n" + first, "", "1 of its 2 jobs"},
		{"fio with a job left out", fioOpening + "Starting 2 processes\n" + first + fioFooter,
			known + "1,pattern=randread iops=300 !trimmed", ""},
		{"fio's summary alone", fioFooter, "", "has no IOPS"},
		{"fio's clients", clients + first + fioFooter + first + fioFooter + fioClients,
			known + "2,pattern=randread iops=600", ""},
		{"fio's clients, one lost", clients + first + fioFooter, "", "1 of its 2 jobs"},
		{"fio's clients, trimmed", first + fioFooter + second + fioFooter + fioClients,
			"disk,engine=fio,job=All clients,jobs=2 iops=700", ""},
		{"slow fio", fioJob(7, 1, 2, 1) + "     issued rwts: total=58,0,0,0 short=0,0,0,0\n" + fioFooter,
			named + "2.9", ""},

		{"netperf with no banner", "# netperf -H a -t UDP_RR -- -O MEAN_LATENCY,THROUGHPUT\n" + netperfColumns,
			"udp-rr,engine=netperf rate=200 !trimmed", ""},
		{"nor a command", netperfColumns, "", "there is no banner"},
		{"netperf's unit from -f", "$ netperf -H a -f g -t TCP_RR\n" + netperfBanner + netperfColumns,
			"tcp-rr,engine=netperf !rate-withheld", ""},
		{"netperf's own error", netperfBanner + "send_tcp_rr: data recv error: Connection reset\n",
			"", "Connection reset"},
		{"knb with another section", knbText + "  Other :\n    TCP :\n      bandwidth = 5 Mbit/s\n", knbAnswer,
			"a section other than"},

		{"iperf2 both ways", sample(t, "forms/iperf2-dual.txt"), "", "both directions"},
		{"iperf2 in full duplex", sample(t, "forms/iperf2-full-duplex.txt"), "", "both directions"},
		{"iperf2 there and back", sample(t, "forms/iperf2-tradeoff.txt"), "", "both directions"},
		{"iperf2's row alone", "[  3]  0.0-10.0 sec  1.10 GBytes   941 Mbits/sec\n",
			"tcp-stream,direction=forward,engine=iperf2,streams=1 sent-throughput=9.41e+08 !trimmed !sender-only", ""},
		{"iperf2's flow that died", strings.Replace(udp2, "0/1787", "0/447", 1), "udp-stream,direction=forward," +
			"engine=iperf2,offered=10.5Mbit,size=1470B throughput=1.05e+07 loss=0.75 !tail-lost", ""},
		{"iperf2's CSV", "20260102030405,192.0.2.1,3910,192.0.2.2,5001,1,0.0-2.0,5374012,21319723\n",
			"", "without -y C"},
		{"iperf2 and then iperf3", sample(t, "generated/iperf2/tcp-server.txt") + iperfTo("a", 100),
			forward + "1e+08\ntcp-stream,direction=forward,engine=iperf2,streams=1 throughput=2.14e+07", ""},
	}
}
