package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
)

// standIn makes what the scripts know a cluster by: its folder, its namespace and a process in its cgroup.
const standIn = `source lib/common.sh; source lib/cgroups.sh; use_cluster "$0"
mkdir -p "$dir"; ip netns add "$prefix-hub"; join_cgroups "$prefix-control"; touch "$dir/ready"; exec sleep 600`

func script(root string, argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "STATE_ROOT="+root)
	return cmd
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// startStandIn starts the stand-in for a cluster, and returns its name and its process.
func startStandIn(t *testing.T, root, suffix string) (string, *exec.Cmd) {
	t.Helper()
	testcluster.First(t).Own(t) // This shows that the machine can run such clusters, and that the user wants it to.
	testenv.Program(t, "ip")
	name := fmt.Sprint("s", os.Getpid(), suffix)
	cmd := script(root, "bash", "-ec", standIn, name)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if out, err := script(root, "./down.sh", name).CombinedOutput(); err != nil {
			t.Errorf("down.sh: %v: %s", err, out)
		}
		_ = cmd.Wait() // It was killed.
		if exists("/run/netns/tare-"+name+"-hub") || exists(filepath.Join(root, name)) {
			t.Error("down.sh has left a cluster of its own STATE_ROOT")
		}
	})
	eventually(t, "the stand-in has started", func() bool { return exists(filepath.Join(root, name, "ready")) })
	return name, cmd
}

func TestScriptsRefuseAClusterOfAnotherStateRoot(t *testing.T) {
	t.Parallel()
	theirs, ours := t.TempDir(), t.TempDir()
	name, _ := startStandIn(t, theirs, "live")
	for _, argv := range [][]string{{"./pair.sh", name + "x", name}, {"./down.sh", name}, {"./up.sh", name}} {
		out, err := script(ours, argv...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), "running from STATE_ROOT="+theirs) {
			t.Errorf("%s did not refuse: %v: %s", argv, err, out)
		}
		if !exists("/run/netns/tare-" + name + "-hub") {
			t.Fatalf("%s has removed the cluster", argv)
		}
	}
	if made, _ := os.ReadDir(ours); len(made) > 0 {
		t.Errorf("the scripts made %v before they refused", made)
	}
}

func TestDownRemovesAKilledClusterOfAnyStateRoot(t *testing.T) {
	t.Parallel()
	theirs := t.TempDir()
	name, cmd := startStandIn(t, theirs, "dead")
	if err := cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = cmd.Wait() // It was killed.
	if out, err := script(t.TempDir(), "./down.sh", name).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	if exists("/run/netns/tare-"+name+"-hub") || !exists(filepath.Join(theirs, name)) {
		t.Error("want the namespace gone, and the other STATE_ROOT's files kept")
	}
}
