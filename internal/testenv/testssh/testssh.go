// Package testssh starts two real ssh servers for a test. Each has namespaces
// of its own, joined to the other's by one link and to nothing else.
package testssh

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"tare/internal/testenv"
)

// Hosts are two servers that take an unprivileged user's key.
type Hosts struct {
	// Config is an ssh configuration with the hosts "one" and "two"; "tunnelled",
	// which is two by its loopback address; "stranger", a user that two refuses;
	// and "root-one" and "root-two", which log in as root.
	Config   string
	One, Two *Host
}

// A Host is one of the servers.
type Host struct {
	Addr string
	// Home is the user's TMPDIR. On Two no program can run from there.
	Home string
	// pid is a process in the host's network namespace, and the parent of its sshd.
	pid int
}

// boot runs as the first process of a host. The account exists only there.
const boot = `set -e
mount -t tmpfs run /run; mkdir /run/sshd
mount --bind "$1/passwd" /etc/passwd
mount --bind -o "$3" "$2" "$2"
ip link set lo up
exec "$4" -D -e -f "$1/sshd_config" -o "SetEnv=TMPDIR=$2"`

const user = 64123

const passwd = `root:*:0:0::/:/bin/sh
sshd:*:64122:65534::/run/sshd:/bin/false
tester:*:%d:%[1]d::/:/bin/sh
`

const serverConfig = `HostKey %s/key
AuthorizedKeysFile %[1]s/key.pub
StrictModes no
PidFile none
PasswordAuthentication no
KbdInteractiveAuthentication no
AllowUsers tester root
`

// clientDefaults ends the client's configuration. Its ProxyCommand keeps any other name from leading to a real host.
const clientDefaults = `Host *
 User tester
 IdentityFile %s/key
 IdentitiesOnly yes
 UserKnownHostsFile %[1]s/known_hosts
 KexAlgorithms curve25519-sha256
 ProxyCommand false
`

// Start starts the hosts, and stops them with all their processes when the test ends.
func Start(t testing.TB) Hosts {
	t.Helper()
	testenv.Root(t)
	sshd := testenv.Program(t, "sshd")
	for _, program := range []string{"ssh", "ssh-keygen", "socat", "nsenter", "unshare", "ip"} {
		testenv.Program(t, program)
	}
	dir, err := os.MkdirTemp("", "tare-test-ssh-") // The user could not enter t.TempDir.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	must(t, os.Chmod(dir, 0o755))
	run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", dir+"/key")
	public, err := os.ReadFile(dir + "/key.pub")
	must(t, err)
	write(t, dir+"/known_hosts", "* "+string(public))
	write(t, dir+"/passwd", fmt.Sprintf(passwd, user))
	write(t, dir+"/sshd_config", fmt.Sprintf(serverConfig, dir))

	h := Hosts{Config: dir + "/config", One: startHost(t, sshd, dir, "192.0.2.1", "exec"),
		Two: startHost(t, sshd, dir, "192.0.2.2", "noexec")}
	h.One.Run(t, "ip", "link", "add", "eth0", "type", "veth", "peer", "eth0", "netns", fmt.Sprint(h.Two.pid))
	for _, host := range []*Host{h.One, h.Two} {
		host.Run(t, "ip", "address", "add", host.Addr+"/24", "dev", "eth0")
		host.Run(t, "ip", "link", "set", "eth0", "up")
	}
	write(t, h.Config, entry("one", h.One, h.One.Addr)+entry("two", h.Two, h.Two.Addr)+
		entry("tunnelled", h.Two, "127.0.0.1")+
		entry("stranger", h.Two, h.Two.Addr)+" User stranger\n"+
		entry("root-one", h.One, h.One.Addr)+" User root\n"+entry("root-two", h.Two, h.Two.Addr)+" User root\n"+
		fmt.Sprintf(clientDefaults, dir))
	return h
}

func entry(name string, host *Host, addr string) string {
	return fmt.Sprintf("Host %s\n ProxyCommand nsenter -t %d -n socat - TCP:%s:22\n", name, host.pid, addr)
}

// AddThird starts the host "three", which has a link of its own to Two.
func (h Hosts) AddThird(t testing.TB) *Host {
	t.Helper()
	three := startHost(t, testenv.Program(t, "sshd"), filepath.Dir(h.Config), "192.0.2.3", "exec")
	three.Run(t, "ip", "link", "add", "eth0", "type", "veth", "peer", "eth1", "netns", fmt.Sprint(h.Two.pid))
	three.Run(t, "ip", "address", "add", three.Addr+"/24", "dev", "eth0")
	three.Run(t, "ip", "link", "set", "eth0", "up")
	h.Two.Run(t, "ip", "link", "set", "eth1", "up")
	h.Two.Run(t, "ip", "route", "add", three.Addr, "dev", "eth1")
	config, err := os.ReadFile(h.Config)
	must(t, err)
	write(t, h.Config, entry("three", three, three.Addr)+string(config))
	return three
}

func startHost(t testing.TB, sshd, dir, addr, mountOption string) *Host {
	t.Helper()
	h := &Host{Addr: addr, Home: filepath.Join(dir, addr)}
	must(t, errors.Join(os.Mkdir(h.Home, 0o700), os.Chown(h.Home, user, user)))
	log, err := os.Create(h.Home + ".log")
	must(t, err)
	defer log.Close()
	cmd := exec.Command("unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh",
		"-c", boot, "boot", dir, h.Home, mountOption, sshd)
	cmd.Stderr = log
	must(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait() // It was killed.
	})
	h.pid = cmd.Process.Pid
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		said, _ := os.ReadFile(log.Name())
		if bytes.Contains(said, []byte("Server listening")) {
			return h
		} else if time.Now().After(deadline) {
			t.Fatalf("sshd did not start: %s", said)
		}
	}
}

// Run runs a command as root in the host's network namespace.
func (h *Host) Run(t testing.TB, argv ...string) string {
	t.Helper()
	return run(t, append([]string{"nsenter", "-t", fmt.Sprint(h.pid), "-n"}, argv...)...)
}

// Serve starts a server as root in the host's namespaces, with which it ends, and waits until it listens on a port.
func (h *Host) Serve(t testing.TB, port uint16, argv ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	defer log.Close()
	namespaces := fmt.Sprintf("/proc/%d/ns/", h.pid)
	cmd := exec.Command("nsenter",
		append([]string{"--net=" + namespaces + "net", "--pid=" + namespaces + "pid_for_children"}, argv...)...)
	cmd.Stdout, cmd.Stderr = log, log
	must(t, cmd.Start())
	go func() { _ = cmd.Wait() }() // It is killed with the host.
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if h.Run(t, "ss", "-Hltn", fmt.Sprint("sport = ", port)) != "" {
			return
		}
		if time.Now().After(deadline) {
			said, _ := os.ReadFile(log.Name())
			t.Fatalf("%s did not start: %s", argv[0], said)
		}
	}
}

// LinkBytes returns what the host has sent and received on its link so far. The ssh sessions do not cross that link.
func (h *Host) LinkBytes(t testing.TB) (sent, received uint64) {
	t.Helper()
	process, err := procfs.NewProc(h.pid)
	must(t, err)
	devices, err := process.NetDev()
	must(t, err)
	link, found := devices["eth0"]
	if !found {
		t.Fatalf("%s has no eth0", h.Addr)
	}
	return link.TxBytes, link.RxBytes
}

// Sessions returns the ids of the processes that logins have on the host: all that descend from its sshd.
func (h *Host) Sessions() []int {
	var all []int
	for _, sshd := range children(h.pid) {
		all = append(all, children(sshd)...)
	}
	for i := 0; i < len(all); i++ {
		all = append(all, children(all[i])...)
	}
	return all
}

func children(pid int) []int {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	var ids []int
	for _, list := range lists {
		text, _ := os.ReadFile(list) // A thread that has ended has none.
		for word := range strings.FieldsSeq(string(text)) {
			var id int
			if _, err := fmt.Sscan(word, &id); err == nil {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// AwaitClean fails the test unless every login ends and leaves no file.
func (h Hosts) AwaitClean(t testing.TB) {
	t.Helper()
	for _, host := range []*Host{h.One, h.Two} {
		for deadline := time.Now().Add(time.Minute); len(host.Sessions()) > 0; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("processes %v are left on %s", host.Sessions(), host.Addr)
			}
		}
		if left, err := os.ReadDir(host.Home); err != nil || len(left) > 0 {
			t.Errorf("files %v are left on %s (%v)", left, host.Addr, err)
		}
	}
}

func run(t testing.TB, argv ...string) string {
	t.Helper()
	out, err := exec.Command(argv[0], argv[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, out)
	}
	return string(out)
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
