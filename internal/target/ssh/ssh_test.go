package ssh

import (
	"errors"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"tare/internal/param"
	"tare/internal/target"
	"tare/internal/testenv"
	"tare/internal/testenv/testssh"
	"tare/internal/vocab"
)

func TestDestinations(t *testing.T) {
	for _, good := range []string{
		"db1", "a-b.example.com", "admin@db1", "me@example.com@db1", "192.0.2.7", "2001:db8::7", "ssh://admin@db1:2222",
		"ssh://[2001:db8::7]:22",
	} {
		if err := checkDestination(good); err != nil {
			t.Errorf("%s: %v", good, err)
		}
	}
	for _, bad := range []string{
		"-v", "-oProxyCommand=true", "me@-v", "ssh://-v", "db1 -v", "db1;true", "$(true)", "`true`", "db1\n",
		"me:secret@db1", "ssh://me:secret@db1", "%h", "@",
	} {
		if checkDestination(bad) == nil {
			t.Errorf("%q passed", bad)
		}
	}
}

func TestEveryOptionDeclaresItsMeaning(t *testing.T) {
	want := param.Meanings{
		"client":                {Private: param.HostName},
		"server":                {Private: param.HostName},
		"client-address":        {Private: param.Address},
		"server-address":        {Private: param.Address},
		"config":                {Private: param.FilePath},
		"more-clients":          {Private: param.HostName},
		"more-client-addresses": {Private: param.Address},
		"dir":                   {Private: param.FilePath, About: param.Storage},
		"ssbd":                  {About: param.Kernel},
		"ports":                 {},
		"max-load":              {About: target.MaxLoad.Decl().About},
	}
	for _, decl := range Kinds()[0].Options {
		got := param.Meaning{Private: decl.Private, About: decl.About}
		if meaning, listed := want[decl.Name]; !listed || got != meaning {
			t.Errorf("the option %s= means %+v, want %+v; a new option must be listed here", decl.Name, got, meaning)
		}
	}
}

func TestCommandEndsItsOptionsBeforeTheHost(t *testing.T) {
	args := (&host{destination: "db1"}).command(t.Context(), "echo", "it's").Args
	if want := []string{"--", "db1", `exec 'echo' 'it'\''s'`}; !slices.Equal(args[len(args)-3:], want) {
		t.Errorf("got %q", args)
	}
}

func FuzzParseFacts(f *testing.F) {
	const answer = "Welcome!\n\n" + factsMarker +
		"Linux|aarch64|db\x1b1|1000|8|0.50 0.4 0.3 2/345 999|192.0.2.9 5000 ::ffff:192.0.2.7 22\r\nBye\n"
	want := facts{"Linux", "aarch64", "db1", "1000", "8", "0.50", "345", netip.MustParseAddr("192.0.2.7")}
	if got, ok := parseFacts(answer); !ok || got != want {
		f.Errorf("got %#v", got)
	}
	f.Add(answer)
	f.Add(factsMarker + "Darwin|arm64|||||")
	f.Fuzz(func(t *testing.T, output string) {
		if got, _ := parseFacts(output); strings.ContainsFunc(got.String(), func(r rune) bool { return r < ' ' }) {
			t.Errorf("%q holds a control character", got.String())
		}
	})
}

// request asks for a subject written as "key=value,...", with all that it offers.
func request(t *testing.T, hosts testssh.Hosts, text string) target.Request {
	t.Helper()
	req := target.Request{Name: "hosts", Options: param.Values{}, Agent: testenv.Agent(t)}
	req.Log = func(line string) { t.Log(line) }
	for pair := range strings.SplitSeq(text+",config="+hosts.Config, ",") {
		name, value, _ := strings.Cut(pair, "=")
		decl, _ := param.Find(Kinds()[0].Options, name)
		var err error
		if req.Options[name], err = decl.Parse(value); err != nil {
			t.Fatal(err)
		}
	}
	description, err := describe(req.Options)
	if err != nil {
		t.Fatal(err)
	}
	req.Needs.Capabilities = description.Offers
	return req
}

func TestSubjectReconnectsAndLeavesNothing(t *testing.T) {
	t.Parallel()
	hosts := testssh.Start(t)
	req := request(t, hosts, "client=one,server=tunnelled,server-address=192.0.2.2,max-load=1Gbit,dir="+hosts.One.Home)
	req.Needs.Capture = true
	opened, err := open(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	s := opened.(*subject)
	defer s.Close(t.Context())
	env, err := s.Environment(t.Context())
	if err != nil || len(env.Nodes) != 2 || env.Nodes[0].Address != hosts.One.Addr ||
		env.Nodes[1].Machine.Kernel == "" || env.Network.Interface != "eth0" || env.Storage.Filesystem == "" {
		t.Fatalf("got %+v, %v", env, err)
	}
	if _, _, err := s.Nodes(t.Context()); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a plain user's view of packets: %v", err)
	}
	pair := func() *target.Group {
		p, err := s.Group(t.Context(), vocab.Host, target.Placement{})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}
	cut := func(p *target.Group) {
		for _, pid := range hosts.Two.Sessions() {
			if process, err := os.FindProcess(pid); err == nil {
				_ = process.Kill()
			}
		}
		<-p.Server().Done()
	}
	first := pair()
	if first != pair() || first.Dial.String() != hosts.Two.Addr {
		t.Errorf("got %+v", first)
	}
	// A trial is saved with its endpoints' nodes, which must be those of the environment.
	for i, e := range []*target.Endpoint{first.Client(), first.Server()} {
		if want := []string{"one", "tunnelled"}[i]; e.Node != want || env.Nodes[i].Name != want {
			t.Errorf("an endpoint is on %q and the environment has %q, want %q", e.Node, env.Nodes[i].Name, want)
		}
	}
	cut(first)
	second := pair()
	if second.Client() != first.Client() || second.Server() == first.Server() || second.Server().Err() != nil {
		t.Errorf("after a cut got %+v", second)
	}
	s.sessions[1].boot = "an earlier boot"
	cut(second)
	if _, err := s.Group(t.Context(), vocab.Host, target.Placement{}); !errors.Is(err, target.ErrAbort) {
		t.Errorf("after a restart got %v", err)
	}
	if err := s.Close(t.Context()); err != nil {
		t.Error(err)
	}
	hosts.AwaitClean(t)
}

func TestFailuresNameTheirCause(t *testing.T) {
	t.Parallel()
	hosts := testssh.Start(t)
	hosts.One.Run(t, "ip", "address", "add", "192.0.2.3/24", "dev", "eth0")
	hosts.One.Run(t, "ip", "rule", "add", "from", "192.0.2.3", "ipproto", "tcp", "prohibit")
	for text, want := range map[string]string{
		"client=one,server=stranger":                     "Permission denied",
		"client=one,server=tunnelled":                    "give server-address=",
		"client=one,server=two,server-address=192.0.2.9": "no interface has the address 192.0.2.9",
		"client=one,server=two,client-address=192.0.2.3": "ports 27100 to 27131",
		"client=one,dir=/":                               "permission denied",
	} {
		req := request(t, hosts, text)
		if _, err := open(t.Context(), req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
		findings := doctor(t.Context(), req)
		last := findings[len(findings)-1]
		if last.Status != vocab.No || last.Remedy == "" || !strings.Contains(last.Detail+last.Remedy, want) {
			t.Errorf("%s: doctor found %+v", text, findings)
		}
	}
	hosts.AwaitClean(t)
}

func TestCleanRemovesALeftoverDataFile(t *testing.T) {
	t.Parallel()
	hosts := testssh.Start(t)
	leftover := hosts.One.Home + "/tare-" + strings.Repeat("A", 26) + ".data"
	if err := errors.Join(os.WriteFile(leftover, nil, 0o600), os.Chmod(leftover, 0o666)); err != nil {
		t.Fatal(err)
	}
	lines, err := clean(t.Context(), request(t, hosts, "client=one,dir="+hosts.One.Home))
	if err != nil || len(lines) != 1 {
		t.Errorf("got %q, %v", lines, err)
	}
	hosts.AwaitClean(t)
}
