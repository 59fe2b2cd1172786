// Package testcluster gives end-to-end tests real Kubernetes clusters: those of
// "make cluster-up", a contributor's own, or a private one for a single test.
// It drives them with kubectl, so that a test sees them as a user would and not
// through the code under test.
package testcluster

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tare/internal/testenv"
)

// A Cluster is one context of a kubeconfig.
type Cluster struct {
	Kubeconfig string // a path
	Context    string

	state string // the folder of its files if test/cluster started it, else empty
}

// First returns the first of the contexts in TARE_TEST_CONTEXTS (by default
// "a,b"), from the file TARE_TEST_KUBECONFIG, or ends the test. The user's own
// kubeconfig is never a default.
func First(t testing.TB) Cluster {
	t.Helper()
	return configured(t, 0, "cluster")
}

// Second is like First for the second context, which is in the same file.
func Second(t testing.TB) Cluster {
	t.Helper()
	return configured(t, 1, "second-cluster")
}

func configured(t testing.TB, index int, need string) Cluster {
	t.Helper()
	kubeconfig := os.Getenv("TARE_TEST_KUBECONFIG")
	if kubeconfig == "" {
		testenv.Lack(t, "cluster", "run make cluster-up and set TARE_TEST_KUBECONFIG")
	}
	contexts := strings.Split(cmp.Or(os.Getenv("TARE_TEST_CONTEXTS"), "a,b"), ",")
	if index >= len(contexts) {
		testenv.Lack(t, need, "name two contexts in TARE_TEST_CONTEXTS")
	}
	c := Cluster{Kubeconfig: kubeconfig, Context: contexts[index]}
	state := filepath.Join(filepath.Dir(kubeconfig), c.Context)
	if _, err := os.Stat(filepath.Join(state, "control.pid")); err == nil {
		c.state = state
	}
	return c
}

// ToolsImage returns the name under which the cluster has the image of "make
// image", or ends the test. For a contributor's cluster, TARE_TEST_IMAGE gives it.
func (c Cluster) ToolsImage(t testing.TB) string {
	t.Helper()
	if c.state != "" {
		if _, err := os.Stat(filepath.Join(c.state, "images", "tools.tar")); err == nil {
			return "localhost/tare-tools:dev"
		}
	}
	image := os.Getenv("TARE_TEST_IMAGE")
	if image == "" {
		testenv.Lack(t, "tools-image", "load the archive of make image into the cluster and set TARE_TEST_IMAGE")
	}
	return image
}

// Command returns a kubectl command for the cluster, not yet started.
func (c Cluster) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return exec.Command(testenv.Program(t, "kubectl"),
		append([]string{"--kubeconfig", c.Kubeconfig, "--context", c.Context}, args...)...)
}

// Kubectl runs kubectl and returns its output, trimmed. An error ends the test.
func (c Cluster) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	return output(t, c.Command(t, args...))
}

// Apply runs "kubectl apply" on a manifest, with any further arguments.
func (c Cluster) Apply(t testing.TB, manifest string, args ...string) {
	t.Helper()
	cmd := c.Command(t, append([]string{"apply", "--validate=false", "-f", "-"}, args...)...)
	cmd.Stdin = strings.NewReader("---\n" + manifest) // or kubectl takes YAML that starts with a brace for JSON
	output(t, cmd)
}

// Namespace makes a namespace that is ready for pods, with labels given as
// "key=value", and returns its name. The end of the test starts its deletion.
func (c Cluster) Namespace(t testing.TB, labels ...string) string {
	t.Helper()
	name := fmt.Sprintf("test-%x", time.Now().UnixNano())
	c.Kubectl(t, "create", "namespace", name)
	t.Cleanup(func() { c.Kubectl(t, "delete", "namespace", name, "--wait=false", "--ignore-not-found") })
	if len(labels) > 0 {
		c.Kubectl(t, append([]string{"label", "namespace", name}, labels...)...)
	}
	c.Kubectl(t, "wait", "-n", name, "--for=create", "serviceaccount/default", "--timeout=3m")
	return name
}

// Merge writes one kubeconfig that holds the contexts of all the clusters, and returns its path.
func Merge(t testing.TB, clusters ...Cluster) string {
	t.Helper()
	var files []string
	for _, c := range clusters {
		files = append(files, c.Kubeconfig)
	}
	cmd := exec.Command(testenv.Program(t, "kubectl"), "config", "view", "--flatten")
	cmd.Env = append(os.Environ(), "KUBECONFIG="+strings.Join(files, string(filepath.ListSeparator)))
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(output(t, cmd)), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}
