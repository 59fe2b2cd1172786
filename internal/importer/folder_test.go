package importer_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tare/internal/importer"
	"tare/internal/record"
)

// runFile gives a whole run file of two trials.
func runFile(id string) string {
	return `{"header":{"format":1,"id":"` + id + `","plan":{"workloads":[{"id":"w","cells":[{"subject":"a"}]}]}}}
{"trial":{"subject":"a","workload":"w","round":1,"values":{"rate":1}}}
{"trial":{"subject":"a","workload":"w","round":2,"values":{"rate":2}}}
{"end":{"stop":"rounds","elapsed":1}}
`
}

// readFolder writes files, given as names and contents in turn, and reads their folder.
func readFolder(t *testing.T, files ...string) ([]*record.Run, error) {
	t.Helper()
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		if err := os.WriteFile(filepath.Join(dir, file[0]), []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return importer.ReadPath(dir)
}

func TestUnreadableFileFailsItsFolder(t *testing.T) {
	run, iperf := runFile("b"), sample(t, "generated/iperf3/tcp.json")
	packed, tarred := zipped(t, run), archive(t, "one.jsonl", run, "two.jsonl", runFile("c"))
	_, trials, _ := strings.Cut(run, "\n")
	for name, content := range map[string]string{
		"line.jsonl":        strings.Replace(run, `"round":1,`, `"round":1`, 1),
		"header.txt":        run[3:],
		"array.json":        "[\n  {\n    \"header\": {}\n  }\n]\n",
		"headless.txt":      trials,
		"zeroed.txt":        strings.Repeat("\x00", 50) + run[50:],
		"empty.jsonl":       "",
		"pointer.jsonl":     "version https://git-lfs.github.com/spec/v1\n",
		"run.jsonl.zst":     "\x28\xb5\x2f\xfd\x00\x01",
		"repeats.jsonl":     strings.Replace(run, `"round":2`, `"round":1`, 1),
		"cut.gz":            packed[:len(packed)-12],
		"checksum.gz":       packed[:len(packed)-8] + "12345678",
		"cut.knbdata":       knbSample(t)[:150],
		"cut.tar":           tarred[:600],
		"between.tar":       tarred[:1024],
		"member.tar":        archive(t, "one.jsonl", run, "two.jsonl", ""),
		"iperf3.json":       iperf[:len(iperf)/2],
		"iperf3-start.json": iperf[:30],
		"iperf3-zeros.json": iperf[:900] + "\x00\x00" + iperf[900:],
		"utf16.txt":         inUTF16(binary.LittleEndian, oldFio),
		"fio.txt":           oldFio[:len(oldFio)-40],
		"netperf.txt":       "MIGRATED TCP STREAM TEST from 0.0.0.0\nRecv   Send    Send\n",
		"iperf3.txt":        oldIperfUDP[:150],
		"stream.jsonl":      sample(t, "reported/iperf3-json-stream-cut.jsonl"),
		"no-unit.csv":       "subject,workload,metric,value\na,w,rate,1\n",
		"redis.txt":         oldRedis[:60],
		"table.csv":         shortHeader + "a,w,rate,rps,x\n",
	} {
		runs, err := readFolder(t, "good.jsonl", runFile("a"), name, content)
		if err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %d runs and the error %v, want one that names the file", name, len(runs), err)
		}
	}
}

func TestFileThatLostNothingIsSkipped(t *testing.T) {
	for name, content := range map[string]string{
		"README.md":     "We ran iperf3, netperf and fio.\n",
		"stderr.log":    "",
		"killed.txt":    sample(t, "generated/iperf3/interrupted-sigkill.txt"),
		"killed.log":    sample(t, "generated/redis-benchmark/interrupted.txt"),
		"other.csv":     "metric,unit,value\nnodes,count,3\n",
		"picture.png":   "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR",
		"events.jsonl":  `{"event":"start","data":"today"}` + "\n",
		"notes.tar":     archive(t, "a.txt", "notes"),
		"busy.json":     sample(t, "generated/iperf3/error-server-busy.json"),
		"netperf.txt":   sample(t, "generated/netperf/error-server-down.txt"),
		"fio.txt":       "fio: engine libaio not loadable\n",
		"good.jsonl.gz": zipped(t, runFile("a")),
	} {
		runs, err := readFolder(t, "good.jsonl", runFile("a"), name, content)
		if err != nil || len(runs) != 1 || len(runs[0].Skips) != 1 || filepath.Base(runs[0].Skips[0].File) != name {
			t.Errorf("%s: got %+v, %v; want one run, and this file skipped", name, runs, err)
		}
	}
}

func TestPackedRunFilesAreRead(t *testing.T) {
	runs, err := readFolder(t,
		"1.jsonl.gz", zipped(t, runFile("a")),
		"2.tgz", zipped(t, archive(t, "b.jsonl", runFile("b"), "._b.jsonl", "\x00", "c.gz", zipped(t, runFile("c")))),
		"3.jsonl", inUTF16(binary.LittleEndian, "\ufeff"+runFile("d")))
	var got []string
	for _, run := range runs {
		got = append(got, fmt.Sprint(run.ID, len(run.Trials)))
	}
	if err != nil || !slices.Equal(got, []string{"a2", "b2", "c2", "d2"}) {
		t.Errorf("got the runs and trials %v, %v", got, err)
	}
}

func TestReportsOfOneRunCountOnce(t *testing.T) {
	server, client := sample(t, "forms/iperf3-server-tcp.json"), sample(t, "forms/iperf3-client-tcp.json")
	for _, c := range []struct {
		name  string
		files []string
		want  string // the names of those kept
	}{
		{"server and client", []string{"0", server, "1", client}, "1"},
		{"a compressed copy", []string{"0", oldFio, "0.gz", zipped(t, oldFio)}, "0"},
		{"knb twice", []string{"0", knbJSON, "1", knbSample(t), "2", strings.Replace(knbJSON, "900", "901", 1)}, "02"},
		{"equal runs in one form", []string{"0", knbSample(t), "1", knbJSON, "2", knbJSON}, "12"},
		{"kubestr twice", []string{"0", kubestrJSON, "1", kubestrText}, "0"},
	} {
		runs, err := readFolder(t, c.files...)
		var got string
		var skips int
		for _, run := range runs {
			got, skips = got+filepath.Base(run.File), skips+len(run.Skips)
		}
		if err != nil || got != c.want || skips != len(c.files)/2-len(runs) {
			t.Errorf("%s: kept %q and skipped %d (%v), want %q kept", c.name, got, skips, err, c.want)
		}
	}
}
