package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tare/internal/agent/probe/httpload"
	"tare/internal/summary"
	"tare/internal/testenv"
	"tare/internal/testenv/testcluster"
	"tare/internal/testenv/testssh"
)

const shopSecret = "s3cr3t-of-the-shop"

// shopNginx answers only to the name tare.test, and on its port 8090 holds each request for 20 ms.
// DIR stands for the folder of its files.
const shopNginx = `daemon off; master_process off; user root; pid /tmp/nginx.pid; error_log stderr;
events {}
http {
	access_log off;
	client_body_temp_path /tmp; proxy_temp_path /tmp; fastcgi_temp_path /tmp; uwsgi_temp_path /tmp; scgi_temp_path /tmp;
	ssl_certificate DIR/identity.pem; ssl_certificate_key DIR/identity.pem; ssl_protocols TLSv1.3;
	server { listen 8080 default_server; listen 8443 ssl default_server; return 404; }
	server {
		listen 127.0.0.1:8090;
		location / { auth_basic late; auth_basic_user_file /dev/null; auth_delay 20ms; error_page 401 = @late; }
		location @late { return 200 "late"; }
	}
	server {
		listen 8080; listen 8443 ssl; server_name tare.test;
		location / { add_trailer Sum 1; return 200 "in chunks"; }
		location /closing { ssi on; ssi_types *; chunked_transfer_encoding off; return 200 "until the close"; }
		location /empty { return 204; }
		location /large { alias DIR/large; }
		location /moved { return 302 https://tare.test/login/$arg_token?next=$request_uri; }
		location /private { if ($http_authorization != "Bearer ` + shopSecret + `") { return 401; } return 200; }
	}
}
`

// shopHAProxy is in front of nginx. One port leads to its slow server, one answers every fourth with 503,
// and one speaks only TLS 1.2.
const shopHAProxy = `global
	nbthread 1
	maxconn 200
defaults
	mode http
	timeout client 1m
	timeout server 1m
	timeout connect 1m
backend shop
	server nginx 127.0.0.1:8080
frontend plain
	bind :8081
	bind :8444 ssl crt DIR/identity.pem ssl-max-ver TLSv1.2
	default_backend shop
listen slow
	bind :8082
	server nginx 127.0.0.1:8090
frontend flaky
	bind :8083
	stick-table type integer size 1 store http_req_cnt
	http-request track-sc0 int(1)
	http-request return status 503 if { sc_http_req_cnt(0),mod(4) eq 0 }
	default_backend shop
`

// shopFiles writes the servers' files, which will find each other in the folder seenAs, or else where they are.
func shopFiles(t *testing.T, seenAs string) (dir string) {
	t.Helper()
	identity, err := httpload.NewIdentity()
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	places := strings.NewReplacer("DIR", seenAs)
	if seenAs == "" {
		places = strings.NewReplacer("DIR", dir, "/tmp", dir)
	}
	for name, text := range map[string]string{
		"nginx.conf": places.Replace(shopNginx), "haproxy.cfg": places.Replace(shopHAProxy),
		"identity.pem": identity.Certificate + identity.Key, "large": strings.Repeat("x", 20_000),
		"ca.crt": "\ufeff" + strings.ReplaceAll(identity.Certificate, "\n", "\r\n"),
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// A shop is nginx and HAProxy on the second of two ssh hosts. Tare logs in only to the first.
type shop struct {
	testssh.Hosts
	dir string
}

func startShop(t *testing.T) shop {
	t.Helper()
	nginx, haproxy := testenv.Program(t, "nginx"), testenv.Program(t, "haproxy")
	s := shop{dir: shopFiles(t, ""), Hosts: testssh.Start(t)}
	s.Two.Serve(t, 8443, nginx, "-e", "stderr", "-c", s.dir+"/nginx.conf")
	s.Two.Serve(t, 8083, haproxy, "-db", "-f", s.dir+"/haproxy.cfg")
	return s
}

// subject gives the first host these further options, in which SHOP stands for the second's address.
func (s shop) subject(name, options string) string {
	return "--subject=" + name + "=ssh,client=one,config=" + s.Config + strings.ReplaceAll(options, "SHOP", s.Two.Addr)
}

func (s shop) workload(params string) string {
	return "--workload=http," + strings.NewReplacer("SHOP", s.Two.Addr, "DIR", s.dir).Replace(params)
}

func runWithSecret(t *testing.T, args ...string) *command {
	t.Helper()
	c := prepare(t, append([]string{"run", "--yes", "--format", "json", "--agent", testenv.Agent(t)}, args...)...)
	c.Env = append(c.Env, "TOKEN="+shopSecret)
	return c.start().wait()
}

// hides fails the test if anything that the command printed or saved holds one of the texts.
func (c *command) hides(texts ...string) *command {
	c.t.Helper()
	all := c.stdout.String() + c.stderr.String()
	if c.runFile() != "" {
		all += readFile(c.t, c.runFile()) + c.page()
	}
	for _, text := range texts {
		if at := strings.Index(all, text); at >= 0 {
			c.t.Errorf("%q is shown or saved after %q: %s", text, all[max(0, at-80):at], c)
		}
	}
	return c
}

const (
	toShop    = "headers=[Host: tare.test]"
	briefLoad = ",connections=2,duration=200ms,warmup=20ms"
)

// It asserts a time, so it does not run in parallel.
func TestURLFindsAPlantedDelay(t *testing.T) {
	s := startShop(t)
	r := everyTrialWorked(runWithSecret(t, "--rounds", "6",
		s.subject("plain", ",url=http://SHOP:8081"), s.subject("slow", ",url=http://SHOP:8082"),
		s.workload(toShop+",duration=300ms,warmup=50ms")))
	plain, slow := r.result("plain", "http", "latency-p50"), r.result("slow", "http", "latency-p50")
	t.Logf("%.2f ms against %.2f ms", 1e3*slow.Value, 1e3*plain.Value)
	// nginx counts in whole milliseconds.
	if math.Abs(slow.Value-plain.Value-0.020) > 0.002 || slow.Change.Verdict != summary.Worse {
		t.Errorf("a delay of 20 ms reads as %v s against %v s, %+v", slow.Value, plain.Value, slow.Change)
	}
}

func TestURLReadsWhatRealServersSend(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	args := []string{"--rounds", "1", "--allow", "disruptive", s.subject("host", "")}
	for _, params := range []string{
		"url=http://SHOP:8080/," + toShop,
		"url=http://SHOP:8080/closing," + toShop,
		"url=http://SHOP:8081/large,method=head,offered=max," + toShop,
		"url=http://SHOP:8081/empty,body=hello,status=204,keep-alive=off," + toShop,
		"url=http://SHOP:8080/moved?token=$TOKEN,status=3xx,threads=2," + toShop,
		"url=https://SHOP:8443/closing,ca=DIR/ca.crt," + toShop,
		"url=https://SHOP:8443/,ca=DIR/ca.crt,sni=tare.test,status=404",
		"url=https://SHOP:8444/private,ca=DIR/ca.crt,headers=[Host: tare.test, Authorization: Bearer $TOKEN]",
	} {
		args = append(args, s.workload(params+briefLoad))
	}
	c := runWithSecret(t, args...).hides(shopSecret)
	r := everyTrialWorked(c.exits(0, `"Authorization: Bearer $TOKEN"`, "at 100/s on 2 kept connections"))
	for _, trial := range c.saved().Trials {
		isPaced := !strings.Contains(trial.Workload, "offered=max")
		if good := trial.Counts["good"]; good != trial.Asked || good == 0 || isPaced && good != 20 {
			t.Errorf("%s: %v", trial.Workload, trial.Counts)
		}
	}
	for _, x := range r.Results {
		if x.Path != "" || strings.HasPrefix(x.Metric, "cpu-") && x.Metric != "cpu-client" {
			t.Errorf("tare has only the client, and yet claims %+v", x)
		}
	}
	for _, w := range r.Warnings {
		if w.Code == "connections-closed" && !strings.Contains(w.Label, "/closing") {
			t.Errorf("%+v", w)
		}
	}
	if !r.warns("connections-closed", "host") {
		t.Errorf("no word of the connections that the server closed: %s", c)
	}
	s.AwaitClean(t)
}

func TestURLThatCannotWorkSaysWhyBeforeAnyLoad(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	for params, want := range map[string]string{
		"url=http://SHOP:8080/":                               "answered 404; check the path, and give an Ingress",
		"url=http://SHOP:8080/moved?token=$TOKEN," + toShop:   "redirects to https://tare.test/login/[secret] and",
		"url=http://admin:$TOKEN@SHOP:8080/private," + toShop: "answered 401; check the credentials",
		"url=http://SHOP:8079/":                               "nothing listens on that port",
		"url=http://SHOP:8443/":                               "wants https://",
		"url=https://SHOP:8443/," + toShop:                    "give that CA's file as ca=",
	} {
		c := runWithSecret(t, s.subject("host", ""), s.workload(params)).exits(1, want).hides(shopSecret)
		if c.runFile() != "" {
			t.Errorf("it measured all the same: %s", c)
		}
	}
}

// The link's own counters are the judge. Only the server knows how large its replies are.
func TestURLKeepsToMaxLoadOrRefuses(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	run := func(offered string) (*command, float64) {
		_, before := s.One.LinkBytes(t)
		c := runWithSecret(t, "--rounds", "1", s.subject("host", ",max-load="+maxLoad),
			s.workload("url=http://SHOP:8080/large,duration=1s,offered="+offered+","+toShop))
		_, after := s.One.LinkBytes(t)
		return c, float64(after - before)
	}
	c, moved := run("100/s")
	everyTrialWorked(c)
	if seconds := float64(c.saved().Trials[0].Elapsed); moved > 1.1*maxLoadBytes*seconds || moved < 100*20_000 {
		t.Errorf("the link carried %.0f bytes in %.2f s under a cap of %s", moved, seconds, maxLoad)
	}
	if c, moved = run("150/s"); c.exits(1, maxLoad, "for each reply").runFile() != "" || moved > 30_000 {
		t.Errorf("the refusal came after %.0f bytes: %s", moved, c)
	}
}

const shopManifest = `apiVersion: v1
kind: Pod
metadata: {name: shop, labels: {app: shop}}
spec:
  terminationGracePeriodSeconds: 0
  volumes: [{name: files, configMap: {name: shop}}]
  containers:
  - name: nginx
    image: %[1]s
    command: [/usr/sbin/nginx, -e, stderr, -c, /shop/nginx.conf]
    securityContext: {runAsUser: 0}
    volumeMounts: [{name: files, mountPath: /shop}]
    readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1}
  - name: haproxy
    image: %[1]s
    command: [/usr/sbin/haproxy, -db, -f, /shop/haproxy.cfg]
    volumeMounts: [{name: files, mountPath: /shop}]
    readinessProbe: {tcpSocket: {port: 8083}, periodSeconds: 1}
---
{apiVersion: v1, kind: Service, metadata: {name: unready}, spec: {clusterIP: None, selector: {app: none}}}
`

const shopService = `---
apiVersion: v1
kind: Service
metadata: {name: %s}
spec: {selector: {app: shop}, ports: [{port: %d, targetPort: %d}]}
`

func TestURLsOfAClusterAreCompared(t *testing.T) {
	t.Parallel()
	cluster := testcluster.First(t)
	manifest := fmt.Sprintf(shopManifest, cluster.ToolsImage(t)) + fmt.Sprintf(shopService, "front", 443, 8443) +
		fmt.Sprintf(shopService, "tardy", 80, 8082) + fmt.Sprintf(shopService, "shaky", 80, 8083)
	namespace, dir := cluster.Namespace(t), shopFiles(t, "/shop")
	cluster.Kubectl(t, "create", "configmap", "shop", "-n", namespace, "--from-file", dir)
	cluster.Apply(t, manifest, "-n", namespace)
	await(t, func() bool {
		return !slices.ContainsFunc([]string{"tardy", "shaky", "front"}, func(service string) bool {
			return cluster.Command(t, "exec", "-n", namespace, "shop", "-c", "nginx", "--", "curl", "-skm", "2",
				map[bool]string{true: "https://", false: "http://"}[service == "front"]+service).Run() != nil
		})
	}, "the Services to answer")
	run := func(urls ...string) *command {
		args := []string{"--kubeconfig", cluster.Kubeconfig, "--rounds", "4", "--fail-on", "worse", "--workload",
			"http,url=/private,headers=[Host: tare.test, Authorization: Bearer $TOKEN],ca=" + dir + "/ca.crt" +
				",offered=200/s,duration=400ms,warmup=50ms"}
		for i, url := range urls {
			args = append(args, "--subject", fmt.Sprintf("%s=kubernetes,context=%s,pairs=1,url=%s.%s",
				[]string{"good", "slow", "flaky"}[i], cluster.Context, url, namespace))
		}
		return runWithSecret(t, args...).hides(shopSecret)
	}

	c := run("https://front", "http://tardy", "http://shaky")
	r := c.exits(3, "slow sends GET http://tardy.").leavesNothing(cluster).summary()
	if strings.Contains(c.stderr.String(), "pods server") {
		t.Errorf("it made a server pod: %s", c)
	}
	if slow := r.result("slow", "http", "latency-p50"); slow.Value < 0.019 || slow.Change == nil {
		t.Errorf("a delay of 20 ms reads as %v s, %+v", slow.Value, slow.Change)
	}
	if flaky := r.result("flaky", "http", "errors"); math.Abs(flaky.Value-0.25) > 0.03 ||
		flaky.Difference.Verdict != summary.Worse || r.result("slow", "http", "errors").Value != 0 {
		t.Errorf("every fourth reply is a 503, which reads as %v, %+v", flaky.Value, flaky.Difference)
	}
	tare(t, "report", c.runFile()).exits(0).prints("flaky has more HTTP errors")
	for _, format := range []string{"text", "json", "html", "markdown", "csv", "junit"} {
		tare(t, "report", "--redact", "--format", format, c.runFile()).exits(0).
			hides(namespace, "tardy", "shaky", "tare.test", dir)
	}

	// The subject "good" now has another URL, and still meets its earlier self.
	later := run("http://tardy").exits(3, "no verdict was possible")
	compared := tare(t, "compare", "--format", "json", c.runFile(), later.runFile()).exits(0).summary()
	if !slices.ContainsFunc(compared.Results, func(x summary.Result) bool {
		return x.Subject == "good" && x.Metric == "latency-p50" && x.Change != nil
	}) {
		t.Errorf("the runs do not match: %s", compared.c)
	}
	run("http://unready").exits(1, "lookup unready.", "where the client runs")
}
