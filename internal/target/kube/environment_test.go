package kube

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"tare/internal/target"
)

func TestResolver(t *testing.T) {
	for conf, want := range map[string]string{
		"search ns.svc.k8s.example svc.k8s.example k8s.example\n\n" +
			"nameserver fd00::a\noptions timeout:1 ndots:2\n": "k8s.example, ndots:2",
		"search svc.cluster.local": "cluster.local, ndots:1",
		"nameserver 192.0.2.1":     "",
	} {
		if got := resolver(conf); got != want {
			t.Errorf("%q: got %q, want %q", conf, got, want)
		}
	}
}

func TestConfidentialByLabel(t *testing.T) {
	for size, want := range map[string]string{
		"Standard_DC4as_v5": "SEV-SNP", "Standard_EC8eds_v5": "TDX", "Standard_DC4s_v3": "", "Standard_DC4as_cc_v5": "",
		"m6a.large": "",
	} {
		if got := confidentialByLabel(map[string]string{corev1.LabelInstanceTypeStable: size}); got != want {
			t.Errorf("%s: got %q, want %q", size, got, want)
		}
	}
	gke := map[string]string{"cloud.google.com/gke-confidential-nodes-instance-type": "SEV_SNP"}
	if got := confidentialByLabel(gke); got != "SEV-SNP" {
		t.Errorf("GKE: got %q", got)
	}
}

func TestClassParametersHoldNoCredential(t *testing.T) {
	class := &storagev1.StorageClass{Parameters: map[string]string{
		"type": "gp3", "encrypted": "true", "restuserkey": "hunter2", "url": "https://me:hunter2@example.com",
	}}
	want := []string{"encrypted=true", "restuserkey=(withheld)", "type=gp3", "url=(withheld)"}
	if got := parameters(class); !slices.Equal(got, want) || classEncryption(class) == "" {
		t.Errorf("got %v and encryption %q, want %v and some", got, classEncryption(class), want)
	}
}

func TestNetworkLineNeedsNoPodAndReadsEveryPage(t *testing.T) {
	const page = `{"apiVersion": "apps/v1", "kind": "DaemonSetList", "metadata": {"continue": %q}, "items": [{
		"spec": {"template": {"spec": {"containers": [%s]}}}, "status": {"desiredNumberScheduled": 2}}]}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch query := r.URL.Query(); {
		case r.URL.Path == "/apis/k8s.cni.cncf.io/v1/namespaces/nets/network-attachment-definitions/fast":
			fmt.Fprint(w, `{"spec": {"config": "{\"type\": \"macvlan\"}"}}`)
		case query.Get("limit") == "":
			t.Errorf("%s is not asked for in pages", r.URL)
		case query.Get("continue") == "":
			fmt.Fprintf(w, page, "more", `{"name": "kube-proxy"}`)
		default:
			fmt.Fprintf(w, page, "", `{"name": "kindnet-cni", "image": "kindnetd:v1"}`)
		}
	}))
	defer server.Close()
	template := filepath.Join(t.TempDir(), "pod.yaml")
	asks := "metadata: {annotations: {k8s.v1.cni.cncf.io/networks: nets/fast}}"
	if err := os.WriteFile(template, []byte(asks), 0o600); err != nil {
		t.Fatal(err)
	}
	for device, want := range map[string]string{
		"eth0": "CNI kindnet v1 (native routing); proxy mode iptables",
		"net1": "CNI macvlan (macvlan); proxy mode none",
	} {
		b := mustBuilder(t, target.Needs{}, "interface="+device, "pod-template="+template)
		if got := clientOf(t, server).networkOf(t.Context(), b, nil).Line(); got != want {
			t.Errorf("%s: got %q, want %q", device, got, want)
		}
	}
}
