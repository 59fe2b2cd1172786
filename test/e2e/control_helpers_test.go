package e2e

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"tare/internal/testenv/testcluster"
)

// behindProxy returns the cluster as seen through a proxy on loopback, in the
// context "proxied". Each request passes intercept, which may answer it instead.
func behindProxy(t *testing.T, c testcluster.Cluster,
	intercept func(http.ResponseWriter, *http.Request) (answered bool)) testcluster.Cluster {
	t.Helper()
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: c.Kubeconfig},
		&clientcmd.ConfigOverrides{CurrentContext: c.Context}).ClientConfig()
	if err != nil {
		t.Fatal(err)
	}
	config.NextProtos = []string{"http/1.1"} // exec upgrades its connection
	transport, err := rest.TransportFor(config)
	if err != nil {
		t.Fatal(err)
	}
	upstream, err := url.Parse(config.Host)
	if err != nil {
		t.Fatal(err)
	}
	proxy := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(upstream) },
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
	}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return testcluster.Cluster{Context: "proxied", Kubeconfig: writeFile(t, "kubeconfig", fmt.Sprintf(`
apiVersion: v1
kind: Config
clusters: [{name: proxied, cluster: {server: %q, insecure-skip-tls-verify: true}}]
contexts: [{name: proxied, context: {cluster: proxied, user: proxied}}]
users: [{name: proxied, user: {}}]
`, server.URL))}
}

// onControlPlane returns the arguments of a run of two rounds on one cluster.
// options follow the subject's context.
func onControlPlane(c testcluster.Cluster, options string, args ...string) []string {
	subject := strings.TrimSuffix(c.Context+"=kubernetes,context="+c.Context+","+options, ",")
	return append([]string{"run", "--format", "json", "--yes", "--rounds", "2", "--kubeconfig", c.Kubeconfig,
		"--subject", subject}, args...)
}

// wantNoObjects fails the test if tare has left anything in a namespace.
func wantNoObjects(t *testing.T, c testcluster.Cluster, namespace string) {
	t.Helper()
	const kinds = "pods,services,deployments,replicasets,networkpolicies,leases"
	if left := c.Kubectl(t, "get", "-n", namespace, "-o", "name", kinds); left != "" {
		t.Errorf("left behind:\n%s", left)
	}
}
