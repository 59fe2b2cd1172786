package disk

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/agent/probe/disk"
	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/unit"
)

func TestDiskEvidence(t *testing.T) {
	all, some := &disk.Bytes{Read: 1000, Written: 1000}, &disk.Bytes{Read: 100, Written: 1000}
	half := &disk.Bytes{Read: 1000, Written: 500}
	buffered := disk.Backing{Filesystem: "ext4", Device: "sda", NotDirect: "seen"}
	on := func(filesystem, device string) disk.Backing {
		return disk.Backing{Filesystem: filesystem, Device: device}
	}
	for name, c := range map[string]struct {
		backing         disk.Backing
		device, process *disk.Bytes
		code, words     string
	}{
		"plain":                {on("ext4", "sda"), all, all, "", ""},
		"no task accounting":   {on("ext4", "sda"), all, nil, "", ""},
		"pod's own disk":       {on("overlay", ""), all, all, "", ""},
		"a daemon's I/O":       {on("fuseblk", "sda"), all, &disk.Bytes{}, "", ""},
		"reads cached":         {on("ext4", "sda"), some, some, doubtCached, "10% of the bytes read"},
		"beside a busy tenant": {on("xfs", "sda"), all, some, doubtCached, "10% of the bytes read"},
		"writes held back":     {on("ext4", "sda"), half, all, doubtCached, "50% of the bytes written"},
		"gocryptfs":            {on("fuse.gocryptfs", ""), some, all, doubtCached, "bytes read"},
		"memory":               {disk.Backing{Memory: "tmpfs"}, all, all, doubtCached, "tmpfs"},
		"not direct":           {buffered, all, all, doubtCached, "not direct (seen)"},
		"remote":               {on("nfs4", ""), all, all, doubtUnproven, "nfs4 has no block device"},
		"no statistics":        {on("ext4", "md0"), nil, all, doubtUnproven, "counts nothing"},
		"whose I/O":            {on("zfs", ""), all, all, doubtUnproven, "names no device"},
	} {
		e := evidence{backing: c.backing, moved: *all, seen: disk.Seen{Device: c.device, Process: c.process}}
		if code, message := e.judge(); code != c.code || !strings.Contains(message, c.words) {
			t.Errorf("%s: got %q: %s", name, code, message)
		}
	}
}

// diskWorkloads expands "key=value,..." and fills the defaults in, as a suite does.
func diskWorkloads(t *testing.T, text string) ([]param.Values, target.Needs, error) {
	t.Helper()
	diskKind := Kinds()[0]
	given, needs := param.Values{}, target.Needs{}
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(pair, "=")
		decl, _ := param.Find(diskKind.Params, name)
		var err error
		if given[name], err = decl.Parse(value); err != nil {
			t.Fatal(err)
		}
	}
	all, err := diskKind.Expand(given)
	for _, v := range all {
		for _, decl := range diskKind.Params {
			if _, ok := v[decl.Name]; !ok && len(decl.Defaults) > 0 {
				v[decl.Name] = decl.Defaults[0]
			}
		}
		description, err := diskKind.Describe(v)
		if err != nil {
			return nil, needs, err
		}
		needs = needs.Plus(description.Needs)
	}
	return all, needs, err
}

func writeJob(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my.fio")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return "job=" + path
}

func TestJobFileBecomesWorkloads(t *testing.T) {
	job := writeJob(t, "[global]\nstonewall\nsize=8m\n"+
		"[mix]\nrw=randrw\nrwmixread=70\ndirect=1\nioengine=libaio\niodepth=16\n"+
		"[large]\nsize=32m\nrate_iops=10\n[log]\nrw=write\nfdatasync=1\nbs=2300\n")
	all, needs, err := diskWorkloads(t, job+",jobs=2")
	if err != nil || len(all) != 3 || needs.Volume != 40*unit.MiB {
		t.Fatalf("got %v, needing %v, %v", all, needs.Volume, err)
	}
	for i, want := range []string{
		"async=true,block=4KiB,depth=16,direct=true,engine=fio,fsync=false,jobs=2,pattern=randrw,reads=70%,size=8MiB",
		"async=false,block=4KiB,depth=1,direct=false,engine=fio,fio-options=rate_iops=10," +
			"fsync=false,jobs=2,pattern=read,size=32MiB",
		"async=false,block=2300B,depth=1,direct=false,engine=fio,fsync=true,jobs=2,pattern=write,size=8MiB",
	} {
		if all[i].String() != want {
			t.Errorf("got  %v\nwant %s", all[i], want)
		}
	}
	all, _, err = diskWorkloads(t, job+",section=log,engine=builtin")
	if err != nil || len(all) != 1 || engines.Key().Of(all[0]) != "builtin" {
		t.Errorf("got %v, %v", all, err)
	}
}

func TestDiskRefusesWhatWouldNotHold(t *testing.T) {
	for text, want := range map[string]string{
		"reads=70%":                                   "goes with pattern=randrw",
		"async=off,depth=8":                           "depth of 1",
		"direct=off,depth=8":                          "one operation at a time",
		"fsync=on":                                    "a pattern that writes",
		"pattern=write,fsync=on,depth=2":              "depth of 1",
		"block=2300":                                  "direct=off",
		"block=1MiB,depth=4096,size=1TiB":             "the limit is",
		"block=1MiB,depth=8,size=4MiB":                "more than the file's size",
		"fio-options=rate_iops=5":                     "need engine=fio",
		"section=a":                                   "needs job=",
		writeJob(t, "[a]\n[b]"):                       "add stonewall",
		writeJob(t, "[alpha]") + ",section=alpah":     `did you mean "alpha"`,
		writeJob(t, "[a]\nnumjobs=9999"):              "want 1 to 256",
		writeJob(t, "[a]\nuid=0\nfilename=/dev/null"): "my.fio:3: filename",
	} {
		if _, _, err := diskWorkloads(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
