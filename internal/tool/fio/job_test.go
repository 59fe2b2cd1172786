package fio

import (
	"encoding/json"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"tare/internal/agent/probe"
	"tare/internal/agent/probe/disk"
	"tare/internal/testenv"
)

const fourJobs = `; volumes
[global]
ioengine=libaio
direct=1
size = 10G
iodepth=128  # deep
time_based
runtime=60
stonewall

[iops]
rw=randrw
rwmixwrite=30

[bandwidth]
readwrite=write
bs=1024k
numjobs=2
filename=data/test

[global]
buffered=1

[etcd]
ioengine=sync
rw=write
bs=2300
fdatasync=1

[capped]
rw=randread
fsync=1
rate_iops=500
`

func TestParseJobs(t *testing.T) {
	const size = 10 << 30
	want := []Job{
		{"iops", disk.Load{
			Pattern: disk.RandRW, Reads: 0.7, Block: 4096, Size: size, Depth: 128, Jobs: 1, Direct: true, Async: true,
		}, Options{}, true},
		{"bandwidth", disk.Load{
			Pattern: disk.Write, Reads: 0.5, Block: 1 << 20, Size: size, Depth: 128, Jobs: 2, Direct: true, Async: true,
		}, Options{}, true},
		{"etcd", disk.Load{
			Pattern: disk.Write, Reads: 0.5, Block: 2300, Size: size, Depth: 1, Jobs: 1, Fsync: true,
		}, Options{"ioengine": "sync"}, true},
		{"capped", disk.Load{
			Pattern: disk.RandRead, Reads: 0.5, Block: 4096, Size: size, Depth: 128, Jobs: 1, Async: true,
		}, Options{"rate_iops": "500"}, true},
	}
	if got, err := ParseJobs(strings.ReplaceAll(fourJobs, "\n", "\r\n")); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

var refusedLines = []string{
	"filename=/dev/sda", "filename=../other", "filename=a:/dev/sda", "directory=/var",
	"filename=${HOME}/x", "opendir=.",
	"exec_prerun=true", "exec_postrun=true", "ioengine=external:./engine.so",
	"ioengine=exec", "ioengine=net", "ioengine=./engine.so",
	"include other.fio", "write_bw_log=log", "read_iolog=log", "ioscheduler=none", "uid=0", "cgroup=x", "zero_buffers",
	"buffer_compress_percentage=90", "verify=crc32c", "rw=trim", "size=50%", "bs=4k,8k",
	"rate=$ncpus*2", "thinktime=(1+1)", "iodepth=0", "kb_base=1000",
}

func TestJobFilesMayNotReachOutside(t *testing.T) {
	for _, line := range refusedLines {
		if _, err := ParseJobs("[a]\n" + line); err == nil || !strings.HasPrefix(err.Error(), "2: ") {
			t.Errorf("%s: got %v", line, err)
		}
		if _, err := ParseOptions(line); err == nil {
			t.Errorf("%s passed as an option", line)
		}
	}
	for _, text := range []string{"", "[global]\nbs=4k", "bs=4k\n[a]"} {
		if _, err := ParseJobs(text); err == nil {
			t.Errorf("%q passed", text)
		}
	}
}

func FuzzParseJobs(f *testing.F) {
	f.Add(fourJobs)
	for _, line := range refusedLines {
		f.Add("[a]\n" + line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		jobs, err := ParseJobs(text)
		if err != nil {
			return
		}
		for _, job := range jobs {
			args := Args(disk.Trial{File: disk.File{Path: "own"}, Load: job.Load}, job.More)
			line := strings.Join(args, " ")
			if strings.ContainsAny(line, "/$\n") || !slices.Contains(args, "--filename=own") ||
				len(strings.Fields(line)) != len(args) {
				t.Errorf("got %q", args)
			}
			back, err := ParseOptions(job.More.String())
			if len(job.More) > 0 && (err != nil || !reflect.DeepEqual(back, job.More)) {
				t.Errorf("%v reads back as %v, %v", job.More, back, err)
			}
		}
	})
}

func TestFioSizesAreFios(t *testing.T) {
	args := []string{"--output-format=json", "--ioengine=null", "--size=16m", "--number_ios=1"}
	sizes := []string{"2300", "4k", "4KB", "4Ki", "4KiB", "1m", "1MiB"}
	for _, size := range sizes {
		args = append(args, "--name="+size, "--bs="+size)
	}
	out, err := exec.CommandContext(t.Context(), testenv.Program(t, "fio"), args...).Output()
	var report struct {
		Jobs []struct {
			Read struct {
				Bytes int64 `json:"io_bytes"`
			}
		}
	}
	if err != nil || json.Unmarshal(out, &report) != nil || len(report.Jobs) != len(sizes) {
		t.Fatalf("%v: %s", err, out)
	}
	for i, size := range sizes {
		if got, err := parseJobSize(size); got != report.Jobs[i].Read.Bytes {
			t.Errorf("%s: got %d, %v; fio read %d", size, got, err, report.Jobs[i].Read.Bytes)
		}
	}
}

func TestArgs(t *testing.T) {
	args := Args(disk.Trial{
		File:  disk.File{Path: "/mnt/a:b/data"},
		Load:  disk.Load{Pattern: disk.Write, Block: 1000, Size: 10_500, Depth: 1, Jobs: 3, Fsync: true},
		Slice: probe.Slice{Duration: time.Microsecond},
	}, Options{"ioengine": "sync"})
	for _, want := range []string{
		`--filename=/mnt/a\:b/data`, "--size=3000", "--offset_increment=3000",
		"--fdatasync=1", "--ioengine=sync", "--direct=0", "--runtime=1ms",
	} {
		if !slices.Contains(args, want) {
			t.Errorf("%v lacks %s", args, want)
		}
	}
}
