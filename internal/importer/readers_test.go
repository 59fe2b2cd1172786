package importer_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"tare/internal/importer"
	"tare/internal/record"
	"tare/internal/tool/fio"
	"tare/internal/tool/iperf3"
	"tare/internal/tool/netperf"
	"tare/internal/tool/output"
)

// brief shows each measurement as its place, workload, named values and doubts.
func brief(measurements []output.Measurement, names ...record.MetricName) string {
	var rows []string
	for _, m := range measurements {
		row := []string{strings.Trim(m.Subject+"/"+string(m.Path), "/"), m.WorkloadID()}
		for _, v := range m.Values {
			if len(names) == 0 || slices.Contains(names, v.Name) {
				row = append(row, fmt.Sprintf("%s=%.5g", v.Name, v.Number))
			}
		}
		for _, d := range m.Doubts {
			row = append(row, "!"+d.Code)
		}
		rows = append(rows, strings.TrimSpace(strings.Join(row, " ")))
	}
	return strings.Join(rows, "\n")
}

func sample(t testing.TB, name string) string {
	t.Helper()
	return string(contents(t, "testdata", name))
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if (err == nil) != (cause == "") || err != nil && !strings.Contains(err.Error(), cause) {
		t.Errorf("got error %v, want %q", err, cause)
	}
}

func TestKnownRatesInEveryForm(t *testing.T) {
	const stream = 20e6
	for pattern, want := range map[string]struct {
		metric  record.MetricName
		samples []float64
	}{
		"fio-clones":              {record.IOPS, []float64{300}},
		"fio-status":              {record.IOPS, []float64{100}},
		"fio-twice":               {record.IOPS, []float64{100, 100}},
		"fio-merged":              {record.Bandwidth, []float64{100 * (4096 + 65536)}},
		"fio-sync":                {"write-iops", []float64{100}},
		"fio-unified":             {record.IOPS, []float64{200}},
		"iperf3-client-quote.txt": {record.Throughput, []float64{2 * stream}},
		"iperf3-client-rev.txt":   {record.Throughput, []float64{stream}},
		"iperf3-client-bidir.txt": {record.Throughput, []float64{2 * stream}},
		"iperf3-server-tcp.json":  {record.Throughput, []float64{stream}},
		"iperf3-server-rev.json":  {output.SentThroughput, []float64{stream}},
	} {
		for _, file := range glob(t, "forms/"+pattern+"*") {
			measurements, err := importer.Measurements(contents(t, file))
			if err != nil ||
				!slices.EqualFunc(measurements, want.samples, func(m output.Measurement, truth float64) bool {
					got, _ := m.Value(want.metric)
					return math.Abs(got/truth-1) < 0.06
				}) {
				t.Errorf("%s: got %s, %v; want %s near %v", file, brief(measurements, want.metric), err, want.metric,
					want.samples)
			}
		}
	}
}

const (
	oldIperfUDP = `Connecting to host 192.0.2.2, port 5201
[ ID] Interval           Transfer     Bandwidth       Total Datagrams
[  4]   0.00-1.00   sec  11.9 MBytes   100 Mbits/sec  1000
- - - - - - - - - - - - - - - - - - - - - - - - -
[ ID] Interval           Transfer     Bandwidth       Jitter    Lost/Total Datagrams
[  4]   0.00-1.00   sec  11.9 MBytes   100 Mbits/sec  0.020 ms  250/1000 (25%)
[  4] Sent 1000 datagrams

iperf Done.
`
	omittedLoss = `[  5]   0.00-1.00   sec  100 MBytes   839 Mbits/sec  1000  (omitted)
[  5]   0.00-1.00   sec   100 MBytes   839 Mbits/sec  0.000 ms  0/1000 (0%)  sender
[  5]   0.00-1.00   sec  99.0 MBytes   830 Mbits/sec  0.010 ms  80/1000 (8%)  receiver
`
	oldFio = `a: (g=0): rw=randread, bs=4K-4K/4K-4K/4K-4K, ioengine=libaio, iodepth=8
fio-2.2.10
Starting 1 process
a: (groupid=0, jobs=1): err= 0: pid=7: Tue Jun  1 10:00:10 2021
  read : io=40000KB, bw=4000.0KB/s, iops=1000, runt= 10000msec
     lat (msec): min=1, max=20, avg= 8.00, stdev= 1.00
Run status group 0 (all jobs):
`
	oldRedis = `====== GET ======
  100000 requests completed in 2.00 seconds
  50 parallel clients
  3 bytes payload
  keep alive: 1

99.50% <= 1 milliseconds
100.00% <= 1 milliseconds
50000.00 requests per second
`
	knbText = ` Generator       : knb
 Version         : 1.5.0
  Discovered k8s version : v1.30.0
  Idle :
    bandwidth = 0 Mbit/s
  Pod to pod :
    TCP :
      bandwidth = 900 Mbit/s
    UDP :
      bandwidth =  Mbit/s
  Pod to Service :
    TCP :
      bandwidth = 800 Mbit/s
`
	knbJSON = "{\"metadata\": {\"generator\": \"knb\"}, \"data\": {\"cpu\": \"x\r\", \"idle\": {\"bandwidth\": 0},\n" +
		`"pod2pod": {"tcp": {"bandwidth": 900}}, "pod2svc": {"tcp": {"bandwidth": 800}}}}`
	knbAnswer = "pod tcp-stream,direction=forward,engine=knb,streams=1 throughput=9e+08\n" +
		"service tcp-stream,direction=forward,engine=knb,streams=1 throughput=8e+08"
	kubestrText = `FIO version - fio-3.30
Global options - ioengine=libaio verify=0 direct=1 gtod_reduce=1

JobName: read_iops
  blocksize=4K filesize=2G iodepth=64 rw=randread
read:
  IOPS=250.000000 BW(KiB/s)=1000
  iops: min=1 max=900 avg=400.000000
`
	kubestrJSON = `[{"TestName": "FIO test results", "Status": [{"StatusCode": "OK"}],
"Raw": {"result": {"fio version": "fio-3.30",
"jobs": [{"jobname": "read_iops", "job options": {"bs": "4K", "iodepth": "64", "rw": "randread"},
"read": {"bw_bytes": 1024000, "iops": 250, "lat_ns": {}}}]}}}]`
	kubestrAnswer = "disk,block=4KiB,depth=64,engine=kubestr,jobs=1,pattern=randread iops=250 bandwidth=1.024e+06 " +
		"read-iops=250 read-bandwidth=1.024e+06"
)

func archive(t testing.TB, members ...string) string {
	t.Helper()
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for member := range slices.Chunk(members, 2) {
		if err := w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(member[1])); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return packed.String()
}

func zipped(t testing.TB, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte(text)); err != nil || w.Close() != nil {
		t.Fatal("cannot compress:", err)
	}
	return packed.String()
}

func knbSample(t testing.TB) string {
	t.Helper()
	return zipped(t, archive(t, "./env", "VERSION=\"1.5.0\"\n", "./knb-client-idle-7.bw", "0\n",
		"./knb-client-tcp-p2p-7.bw", "900\n", "./knb-client-tcp-p2s-7.bw", "800\n"))
}

type readerCase struct{ name, input, want, cause string }

func readerCases(t testing.TB) []readerCase {
	t.Helper()
	rr := sample(t, "generated/netperf/tcp-rr-cC.txt")
	banner := "MIGRATED TCP REQUEST/RESPONSE TEST from 0.0.0.0 : first burst 3\n"
	const rrAnswer = "tcp-rr,engine=netperf,size=100B rate=26905"
	return []readerCase{
		{"old iperf3 UDP text", oldIperfUDP,
			"udp-stream,direction=forward,engine=iperf3,offered=100Mbit throughput=7.5e+07 sent-throughput=1e+08 " +
				"loss=0.25 jitter=2e-05 !estimated", ""},
		{"losses of omitted seconds", omittedLoss,
			"udp-stream,direction=forward,engine=iperf3 throughput=8.3e+08 sent-throughput=8.39e+08 jitter=1e-05 " +
				"!loss-withheld !trimmed", ""},
		{"stopped client", sample(t, "forms/iperf3-client-interrupted.txt"), "", "client has terminated"},
		{"server of a stopped client", sample(t, "forms/iperf3-server-interrupted.txt"), "", "client has terminated"},
		{"the same without standard error",
			strings.SplitN(sample(t, "forms/iperf3-server-interrupted.txt"), "\n", 2)[1], "", "an interval twice"},
		{"iperf3 processes mixed", omittedLoss + omittedLoss, "", "several runs are mixed"},
		{"netperf at once", "netperf -H a &\nnetperf -H a &\n" + rr + rr,
			"tcp-rr,connections=2,engine=netperf,size=100B rate=53810", ""},
		{"netperf at once, one lost", "netperf -H a &\nnetperf -H a &\n" + rr, "", "only 1 reported"},
		{"netperf mixed", rr + strings.SplitN(rr, "\n", 2)[1], "", "several results"},
		{"netperf burst", banner + "THROUGHPUT=5\nTHROUGHPUT_UNITS=Trans/s\n", "tcp-rr,burst=3,engine=netperf rate=5",
			""},
		{"netperf without a unit", banner + "THROUGHPUT=5\n", "", "THROUGHPUT_UNITS"},
		{"a failure after a result", rr + sample(t, "generated/netperf/error-server-down.txt"), rrAnswer,
			"no netserver"},
		{"two tools in one log", rr + oldRedis,
			rrAnswer + "\nredis,clients=50,engine=redis-benchmark,op=get,size=3B rate=50000", ""},
		{"fio 2 text", oldFio, "disk,block=4KiB,depth=8,engine=fio,jobs=1,pattern=randread " +
			"iops=1000 bandwidth=4.096e+06 latency-mean=0.008 read-iops=1000 read-bandwidth=4.096e+06 " +
			"read-latency-mean=0.008", ""},
		{"fio that never started", "fio: engine libaio not loadable\n", "", "not loadable"},
		{"redis inf", "SET: inf requests per second\n", "", "raise -n"},
		{"old redis CSV", "\"SET\",\"100.50\"\n", "redis,engine=redis-benchmark,op=set rate=100.5", ""},
		{"redis CSV from a spreadsheet", "RPS;Test\n100,5;SET\n", "redis,engine=redis-benchmark,op=set rate=100.5", ""},
		{"redis CSV with titles and a total", "Test,RPS,Avg Latency Ms\nSET,100,2\nTotal,100,2\n",
			"redis,engine=redis-benchmark,op=set rate=100 latency-mean=0.002", ""},
		{"netperf from a web page", strings.ReplaceAll(rr, " ", "\u00a0"), rrAnswer, ""},
		{"knb text", knbText, knbAnswer, "udp-stream on the path pod gave no bandwidth"},
		{"knb JSON", knbJSON, knbAnswer, ""},
		{"knb archive", knbSample(t), knbAnswer, ""},
		{"another archive", archive(t, "a.txt", rr), "", "unpack it"},
		{"compressed text", zipped(t, rr), rrAnswer, ""},
		{"kubestr text", kubestrText, kubestrAnswer, ""},
		{"kubestr JSON", kubestrJSON, kubestrAnswer, ""},
		{"a stray byte in JSON", strings.Replace(kubestrJSON, "OK", "O\xfc", 1), kubestrAnswer, ""},
		{"kubestr error",
			`[{"TestName": "FIO test results", "Status": [{"StatusCode": "Error", "StatusMessage": "no such class"}]}]`,
			"", "no such class"},
		{"K-Bench cut short", `level=info msg="Starting kbench..."`, "", "did not finish"},
		{"empty", " \n", "", "empty"},
		{"prose", "Dear reader,\nnothing was measured.\n", "", "no results in a known format"},
		{"binary", "\x7fELF\x02\x01\x00\x00\x00\x01", "", "binary"},
		{"workbook", "PK\x03\x04\x14\x00", "", "save the sheet as CSV"},
	}
}

// mainMetrics are all that a case needs to list.
var mainMetrics = []record.MetricName{record.Throughput, record.Loss, record.Rate, record.IOPS}

func TestReaders(t *testing.T) {
	for _, c := range slices.Concat(readerCases(t), pastedCases(t), tableToolCases()) {
		t.Run(c.name, func(t *testing.T) {
			measurements, err := importer.Measurements([]byte(c.input))
			if got := brief(measurements); got != c.want && brief(measurements, mainMetrics...) != c.want {
				t.Errorf("got\n%s\nwant\n%s", got, c.want)
			}
			wantError(t, err, c.cause)
		})
	}
}

func TestFormsOfOneLoadMatch(t *testing.T) {
	for _, pair := range [][2]string{
		{"generated/iperf3/tcp.json", "generated/iperf3/tcp-verbose.txt"},
		{"generated/iperf3/tcp-reverse.json", "generated/iperf3/tcp-reverse.txt"},
		{"generated/fio/study-four-jobs.json", "generated/fio/study-four-jobs.txt"},
		{"generated/fio/mixed-70-30.json", "generated/fio/v3.41-mixed-70-30.txt"},
	} {
		a, b := read(t, pair[0], sample(t, pair[0])), read(t, pair[1], sample(t, pair[1]))
		if !slices.EqualFunc(a.Plan.Workloads, b.Plan.Workloads,
			func(a, b record.Workload) bool { return a.ID == b.ID }) {
			t.Errorf("%s has %v, but %s has %v", pair[0], a.Plan.Workloads, pair[1], b.Plan.Workloads)
		}
	}
}

func TestFioRunsInDifferentFormsAreBothKept(t *testing.T) {
	if run := read(t, "log", sample(t, "generated/fio/randread.json")+oldFio); len(run.Trials) != 2 {
		t.Errorf("got %d trials, want 2", len(run.Trials))
	}
}

func read(t *testing.T, name, text string) *record.Run {
	t.Helper()
	runs, err := importer.Read(name, strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return runs[0]
}

func TestWorkloadsReadOneRunOfTheirTool(t *testing.T) {
	for file, readOutput := range map[string]func(string) (output.Measurement, error){
		"generated/iperf3/tcp.json":       iperf3.ReadOutput,
		"generated/fio/randread.json":     fio.ReadOutput,
		"generated/netperf/tcp-rr-cC.txt": netperf.ReadOutput,
	} {
		printed := sample(t, file)
		m, err := readOutput(printed)
		if err != nil || !maps.Equal(m.Outcome().Values, read(t, file, printed).Trials[0].Values) {
			t.Errorf("%s: got %+v, %v", file, m, err)
		}
		_, err = readOutput("")
		wantError(t, err, "gave 0 results")
	}
}
