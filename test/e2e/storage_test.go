package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// smallDisk keeps a disk workload short.
const smallDisk = "disk,size=16MiB,duration=200ms,warmup=20ms"

// reachedTheDisk fails the test unless the device's counters show every disk trial of a subject.
func reachedTheDisk(t *testing.T, r report, subject string) {
	t.Helper()
	for _, w := range r.Warnings {
		if (w.Code == "cached" || w.Code == "disk-unproven") && w.Subject == subject && w.Workload == "disk" {
			t.Errorf("%s on %s is in doubt: %s", w.Label, subject, w.Message)
		}
	}
	trials := 0
	for _, trial := range r.c.saved().Trials {
		if trial.Subject != subject || !strings.HasPrefix(trial.Workload, "disk") || trial.Error != "" {
			continue
		}
		trials++
		moved := trial.Counts["bytes-read"] + trial.Counts["bytes-written"]
		seen := trial.Counts["device-bytes-read"] + trial.Counts["device-bytes-written"]
		if moved == 0 || seen < moved {
			t.Errorf("%s on %s moved %d bytes, and its device %d", trial.Workload, subject, moved, seen)
		}
	}
	if trials == 0 {
		t.Errorf("no disk trial on %s: %s", subject, r.c)
	}
}

func storageOf(t *testing.T, r report, subject string) string {
	t.Helper()
	for _, env := range r.c.saved().Environments {
		if env.Subject == subject && env.Storage != nil {
			return strings.TrimSpace(strings.Join([]string{env.Storage.Class, env.Storage.Filesystem,
				env.Storage.Encryption}, " "))
		}
	}
	return ""
}

// Serial, because its mix of reads and writes needs enough operations in each trial.
func TestDiskPlainAgainstEncryptedWithBothEngines(t *testing.T) {
	needLab(t)
	testenv.Root(t)
	testenv.Program(t, "fio")
	// The fifth round has a new worker, and the same file.
	r := measure(t, "--subject", "plain=host,disk=ext4", "--subject", "secret=host,disk=fscrypt", "--rounds", "5",
		"--workload", smallDisk+",pattern=randrw,reads=70%,depth=4,engine=[builtin,fio]")
	if plain, secret := storageOf(t, r, "plain"), storageOf(t, r, "secret"); plain != "ext4 none" ||
		secret != "ext4 fscrypt" {
		t.Errorf("the volumes are %q and %q", plain, secret)
	}
	reachedTheDisk(t, r, "plain")
	metrics := map[string]map[string]float64{"builtin": {}, "fio": {}}
	for _, x := range r.Results {
		if x.Subject == "secret" && x.Comparison() != nil {
			metrics[x.Params["engine"].String()][x.Metric] = x.Value
		}
	}
	for engine, got := range metrics {
		for _, name := range []string{"iops", "bandwidth", "read-iops", "write-bandwidth", "read-latency-p50",
			"write-latency-mean", "cpu-process"} {
			if got[name] <= 0 {
				t.Errorf("%s gave no change of %s: %v", engine, name, got)
			}
		}
		reads, block := got["read-iops"]/got["iops"], got["bandwidth"]/got["iops"]
		if reads < 0.55 || reads > 0.85 || block < 4000 || block > 4200 {
			t.Errorf("%s read %.2f of the time, in blocks of %.0f", engine, reads, block)
		}
	}
}

// Serial, because it reads the counters of a device that other tests write to.
func TestDiskWarnsOfCaches(t *testing.T) {
	testenv.WholeMachine(t)
	needLab(t)
	memory, err := os.MkdirTemp("/dev/shm", "tare-test-")
	if err != nil {
		testenv.Lack(t, "tmpfs", err.Error())
	}
	defer os.RemoveAll(memory)
	for name, c := range map[string]struct{ dir, load, words string }{
		"tmpfs":           {memory, "direct=off", "tmpfs keeps its files in memory"},
		"buffered reads":  {t.TempDir(), "direct=off,pattern=read,block=256KiB", "cache"},
		"buffered writes": {t.TempDir(), "direct=off,pattern=write", "cache"},
	} {
		r := measure(t, "--subject", "host,dir="+c.dir,
			"--workload", "disk,size=1MiB,duration=300ms,warmup=20ms,"+c.load, "--rounds", "2")
		if !slices.ContainsFunc(r.Warnings,
			func(w summary.Warning) bool { return w.Code == "cached" && strings.Contains(w.Message, c.words) }) {
			t.Errorf("%s: no warning with %q: %s", name, c.words, r.c)
		}
		if left, _ := os.ReadDir(c.dir); len(left) > 0 {
			t.Errorf("%s: left %v", name, left)
		}
	}
}

// The cap in the job file is a known truth that must come back.
// Serial, because it asserts a rate.
func TestDiskTakesAJobFile(t *testing.T) {
	needLab(t)
	testenv.Root(t)
	testenv.Program(t, "fio")
	job := writeFile(t, "my.fio", "[global]\nsize=8m\nstonewall\nruntime=600\n"+
		"[capped]\nrw=randread\ndirect=1\nrate_iops=40\n"+
		"[log]\nrw=write\nbs=2300\nfdatasync=1\n")
	r := measure(t, "--subject", "host,disk=ext4", "--workload", "disk,duration=1s,warmup=20ms,job="+job,
		"--workload", "disk,duration=1s,warmup=20ms,engine=builtin,section=log,job="+job, "--rounds", "2")
	reachedTheDisk(t, r, "host")
	var capped, synced int
	for _, x := range r.Results {
		if x.Metric == "iops" && x.Params["pattern"].String() == "randread" && x.Value > 10 && x.Value < 44 {
			capped++
		}
		if x.Metric == "sync-latency-mean" && x.Value > 0 {
			synced++
		}
	}
	if capped != 1 || synced != 2 {
		t.Errorf("%d capped results and %d with syncs: %s", capped, synced, r.c)
	}
}

func TestDiskRefusesBeforeAnyLoad(t *testing.T) {
	t.Parallel()
	needLab(t)
	dir := t.TempDir()
	tare(t, "run", "--subject", "host", "--workload", "disk").exits(2, "dir=", "disk=")
	job := writeFile(t, "my.fio", "[a]\nexec_prerun=true\n")
	tare(t, "run", "--subject", "host,dir="+dir, "--workload", "disk,job="+job).exits(2, "my.fio:2:", "exec_prerun")
	tare(t, "run", "--subject", "host,dir="+dir, "--workload", "disk,size=60TiB").exits(1, "not enough free space")
}

func TestDiskGoesWithAKilledRun(t *testing.T) {
	t.Parallel()
	needLab(t)
	testenv.Root(t)
	images, folder := t.TempDir(), t.TempDir()
	attached := func() bool {
		files, _ := filepath.Glob("/sys/block/loop*/loop/backing_file")
		for _, file := range files {
			if image, _ := os.ReadFile(file); strings.HasPrefix(string(image), images) {
				return true
			}
		}
		return false
	}
	c := prepare(t, "run", "--subject", "loop=host,disk=fscrypt,dir="+images, "--subject", "folder=host,dir="+folder,
		"--workload", smallDisk+",pattern=randwrite,depth=8", "--rounds", "1000").start().awaitTrials(2)
	if !attached() {
		t.Fatal("no loop device has the image")
	}
	if err := c.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	c.wait()
	await(t, func() bool {
		inImages, _ := os.ReadDir(images)
		inFolder, _ := os.ReadDir(folder)
		return !attached() && len(inImages)+len(inFolder) == 0
	}, "the device and the files to go")
}

// A restricted namespace admits only pods with the runtime's default seccomp profile.
func TestDiskAndComputeOnACluster(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t).Own(t)
	args := []string{"--kubeconfig", cluster.Kubeconfig,
		"--namespace", cluster.Namespace(t, "pod-security.kubernetes.io/enforce=restricted"), "--yes", "--rounds", "2"}
	on, load := "=kubernetes,context="+cluster.Context, []string{"--workload", smallDisk + ",pattern=randrw,depth=8"}
	r := measure(t, slices.Concat(args, load, []string{"--subject", "local" + on + ",storage-class=local",
		"--subject", "fscrypt" + on + ",storage-class=fscrypt"})...)
	if local, secret := storageOf(t, r, "local"), storageOf(t, r, "fscrypt"); local != "local ext4" ||
		secret != "fscrypt ext4 fscrypt" {
		t.Errorf("the volumes are %q and %q", local, secret)
	}
	reachedTheDisk(t, r, "local")
	if r.result("fscrypt", "disk", "iops").Change == nil {
		t.Errorf("no change of iops: %s", r.c)
	}

	r = measure(t, slices.Concat(args, load, computeWorkloads, []string{"--subject", "own" + on})...)
	reachedTheDisk(t, r, "own")
	measuredCompute(t, r, "own")
}
