package http

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	nethttp "net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"tare/internal/agent/probe/httpload"
	"tare/internal/param"
	"tare/internal/plan"
	"tare/internal/target/lab"
	"tare/internal/target/ssh"
	"tare/internal/workload"
)

const secret = "hunter 2&/"

// A planner makes plans in which HOST is a server that no plan may reach.
type planner struct {
	*testing.T
	host string
}

func newPlanner(t *testing.T) planner {
	server := httptest.NewServer(nethttp.HandlerFunc(func(nethttp.ResponseWriter, *nethttp.Request) {
		t.Error("planning sent a request")
	}))
	t.Cleanup(server.Close)
	t.Setenv("TOKEN", secret+"\n")
	t.Setenv("TWO_LINES", "hunter\r\nX-Injected: 1")
	return planner{t, server.Listener.Addr().String()}
}

// plan takes flags as "workload VALUE", and adds a subject if there is none.
func (p planner) plan(flags ...string) (*plan.Plan, error) {
	var in plan.Input
	if !strings.Contains(strings.Join(flags, " "), "subject ") {
		flags = append(flags, "subject ssh,client=one")
	}
	for _, flag := range flags {
		switch name, value, _ := strings.Cut(strings.ReplaceAll(flag, "HOST", p.host), " "); name {
		case "allow":
			in.Allow = append(in.Allow, value)
		case "suite":
			in.Suite = p.file(value)
		default:
			in.Flags = append(in.Flags, plan.Flag{Name: name, Value: value})
		}
	}
	return plan.Load(plan.Catalogue{Subjects: append(lab.Kinds(), ssh.Kinds()...), Workloads: Kinds()}, in)
}

func (p planner) file(text string) string {
	path := filepath.Join(p.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		p.Fatal(err)
	}
	return path
}

// sent returns the request of each cell, after it has made sure that the plan holds no secret.
func (p planner) sent(flags ...string) (messages []string) {
	p.Helper()
	planned, err := p.plan(flags...)
	if err != nil {
		p.Fatalf("%q: %v", flags, err)
	}
	saved, _ := json.Marshal(planned.Record)
	for _, w := range planned.Workloads {
		if strings.Contains(fmt.Sprint(string(saved), planned.Private, w.Aims), "hunter") {
			p.Errorf("a secret is in %s or %v", saved, w.Aims)
		}
		for _, c := range w.Cells {
			r, readErr := readRequest(w.ParamsIn(c))
			message, err := r.Message(true)
			if readErr != nil || err != nil {
				p.Fatal(readErr, err)
			}
			messages = append(messages, strings.NewReplacer(p.host, "HOST", "\r\n", "|",
				"User-Agent: tare\r\nAccept: */*\r\n", "").Replace(string(message)))
		}
	}
	return messages
}

func TestWhatIsSent(t *testing.T) {
	p := newPlanner(t)
	const withHeaders = "GET / HTTP/1.1|Host: shop|Authorization: Bearer " + secret + "|X-Count: 7||"
	for flag, want := range map[string]string{
		"workload http,url=HTTP://HOST?a=1#part": "GET /?a=1 HTTP/1.1|Host: HOST||",
		"workload http,url=http://HOST/ü/${TOKEN}?token=$TOKEN&$filter=$$X": "GET /%C3%BC/hunter%202&%2F" +
			"?token=hunter+2%26%2F&$filter=$X HTTP/1.1|Host: HOST||",
		"workload http,url=http://me%40x:$TOKEN@HOST": "GET / HTTP/1.1|Host: HOST|Authorization: Basic " +
			base64.StdEncoding.EncodeToString([]byte("me@x:"+secret)) + "||",
		"workload http,url=http://HOST,body=a=1":   "POST / HTTP/1.1|Host: HOST|Content-Length: 3||a=1",
		"workload http,url=http://HOST,method=put": "PUT / HTTP/1.1|Host: HOST|Content-Length: 0||",
		"workload http,url=http://HOST,body-file=" + p.file("\ufeff\x00"): "POST / HTTP/1.1|Host: HOST|" +
			"Content-Length: 4||\ufeff\x00",
		"workload http,url=http://HOST,headers=Host: shop": "GET / HTTP/1.1|Host: shop||",

		`workload http,url=http://HOST,headers=[x-count: 7, "Host:shop", Authorization: Bearer $TOKEN]`: withHeaders,
		"suite workloads:\n- kind: http\n  url: http://HOST\n  headers:\n    X-Count: 7\n    Host: shop\n" +
			"    Authorization: Bearer ${TOKEN}\n": withHeaders,
	} {
		if got := p.sent(flag); len(got) != 1 || got[0] != want {
			t.Errorf("%s\nsends %q\n want %q", flag, got, want)
		}
	}
}

func TestSubjectsGiveTheirOwnURLs(t *testing.T) {
	p := newPlanner(t)
	const a, b = "subject a=ssh,client=one,url=http://HOST/a", "subject b=ssh,client=one,url=http://HOST/b"
	for _, c := range []struct {
		flags      []string
		paths, ids string
	}{
		{[]string{a, b, "workload http"}, "/a /b", "http"},
		{[]string{a, "subject b=ssh,client=one", "workload http,url=http://HOST/both"}, "/a /both", "http"},
		{[]string{a, b, "workload http,url=[/x,/y]"}, "/x /x /y /y", "http,url=/x http,url=/y"},
		{[]string{"subject ssh,client=one,url=[http://HOST/a,http://HOST/b]", "workload http"}, "/a /b", "http"},
	} {
		var paths, ids []string
		for _, message := range p.sent(c.flags...) {
			paths = append(paths, strings.Fields(message)[1])
		}
		planned, _ := p.plan(c.flags...)
		for _, w := range planned.Workloads {
			ids = append(ids, w.ID)
			// It must not be taken for a run against tare's own server.
			if !hasURL(w.Params) || offeredKey.Of(w.Params) != modestRate || sizeKey.Of(w.Params) != 0 {
				t.Errorf("%q has the parameters %v", c.flags, w.Params)
			}
		}
		if strings.Join(paths, " ") != c.paths || strings.Join(ids, " ") != c.ids {
			t.Errorf("%q: %q go to %q", c.flags, ids, paths)
		}
	}
}

func TestBadRequestsAreRefusedWithoutTheirSecrets(t *testing.T) {
	p := newPlanner(t)
	const url, own = "workload http,url=http://HOST", "subject a=ssh,client=one,url=http://HOST"
	for _, c := range [][]string{
		{"login would be saved", "workload http,url=http://me:hunter@HOST"},
		{"login would be saved", "workload http,url=http://hunter@HOST"},
		{"login would be saved", "suite workloads: [{kind: http, url: 'http://me:hunter$X@HOST'}]"},
		{"login would be saved", "subject ssh,client=one,url=http://a:hunter@HOST", "subject ssh", "baseline x"},
		{"want a host", "workload http,url=http://me:hunter/2@HOST"},
		{"want a host", "workload http,url=http://$TOKEN/"},
		{"want a URL", "workload http,url=me:hunter@HOST"},
		{"access_token looks like a secret", url + "/?a=1&access_token=hunter"},
		{"%2C", url + "/?a=1,hunter"},
		{"control character", url + "/a\r\nhunter: 1"},
		{"X-Api-Key looks like a secret", url + ",headers=[x-api-key: hunter]"},
		{"Cookie looks like a secret", url + ",headers=Cookie: id=hunter"},
		{"a name, a colon and a value", url + ",headers=[Authorization hunter]"},
		{"did you mean", url + ",header=Authorization: hunter"},
		{"line break", url + `,headers=["A: hunter\r\nB: 1"]`},
		{"line break", url + ",headers=[A: $TWO_LINES]"},
		{"a header's name", url + `,headers=["A\r\nB: hunter"]`},
		{"frames the request", url + ",headers=[Content-Length: 1]"},
		{"at most one Host", url + ",headers=[Host: a, Host: b]"},
		{"UNSET_IN_TESTS is not set", url + ",headers=[A: $UNSET_IN_TESTS]"},
		{"on a: the secret UNSET_IN_TESTS", own + "/$UNSET_IN_TESTS", "workload http"},
		{"want a method", url + ",method=GET /"},
		{"want a status", url + ",status=100"},
		{"holds no certificate", url + ",ca=" + p.file("nothing")},
		{"needs url=", "workload http,method=HEAD"},
		{"size= is for tare's own server", url + ",size=1KiB"},
		{"only the built-in client", url + ",engine=wrk"},
		{"--allow disruptive", url + ",offered=max"},
		{"--allow disruptive", url + ",offered=50000/s"},
		{"no route out", url, "subject routed"},
		{"the URL decides", url + ",paths=service"},
		{"on the path service", url, "path service"},
		{"b has no url=", own, "subject b=ssh,client=one", "workload http"},
		{"several URLs", own, "workload http,url=[http://HOST/a,http://HOST/b]"},
		{"only at a fixed rate", url + ",offered=max", "allow disruptive", own + ",max-load=1Gbit"},
		{"for each request", url + ",body=" + strings.Repeat("x", 2000), own + ",max-load=1Mbit"},
	} {
		_, err := p.plan(c[1:]...)
		if err == nil || !strings.Contains(err.Error(), c[0]) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%.200q: got %v, want %q", c[1:], err, c[0])
		}
	}
}

func TestCAFilesAsUsersSaveThem(t *testing.T) {
	p := newPlanner(t)
	first, err1 := httpload.NewIdentity()
	second, err2 := httpload.NewIdentity()
	wide, err3 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(first.Certificate)
	if err1 != nil || err2 != nil || err3 != nil {
		t.Fatal(err1, err2, err3)
	}
	one := first.Certificate
	der, _ := pem.Decode([]byte(one))
	for name, c := range map[string][2]string{
		"from Notepad":       {"\ufeff" + strings.ReplaceAll(one, "\n", "\r\n"), one},
		"from PowerShell":    {wide, one},
		"DER":                {string(der.Bytes), one},
		"from a Secret":      {base64.StdEncoding.EncodeToString([]byte(one)) + "\n", one},
		"from a ConfigMap":   {"ca.crt: |\n  " + strings.ReplaceAll(one, "\n", "\n  "), one},
		"with its key":       {"subject=CN = shop\n" + first.Key + one, one},
		"two, with no break": {strings.TrimSpace(one) + second.Certificate, one + second.Certificate},
		"only a key":         {first.Key, ""},
		"empty":              {"", ""},
	} {
		if got, err := readCertificates(p.file(c[0])); got != c[1] || (err != nil) != (c[1] == "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

// Whatever is taken for a URL reads back the same, and makes a request of one line before its Host.
func FuzzURL(f *testing.F) {
	for _, seed := range []string{"https://a:$B@[::1]:1/c?d=$$#e", "/a?b", "subject", "http://a.test?ü", "http://a\n"} {
		f.Add(seed)
	}
	decl := workload.URLKey.Decl()
	f.Fuzz(func(t *testing.T, text string) {
		value, err := decl.Parse(text)
		if err != nil {
			return
		}
		if again, err := decl.Parse(value.String()); err != nil || again != value {
			t.Fatalf("%v reads back as %v, %v", value, again, err)
		}
		r, err := readRequest(param.Values{decl.Name: value})
		if err != nil {
			return
		}
		message, err := r.Message(true)
		if line, _, _ := strings.Cut(string(message), "\r\nHost: "); err != nil || len(strings.Fields(line)) != 3 {
			t.Fatalf("%q, %v", message, err)
		}
	})
}
