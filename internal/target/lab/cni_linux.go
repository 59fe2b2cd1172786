package lab

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/target/lab/cni"
	"tare/internal/target/lab/netns"
)

// joinWithPlugins lets a user's CNI plugins set the pods up, and does what a
// cluster's routing agent would: it tells each node where the other's pods are.
func joinWithPlugins(ctx context.Context, l *lab) (err error) {
	if l.plugins, err = l.pluginRuntime(); err != nil {
		return err
	}
	for _, n := range l.nodes {
		if err := n.startPluginThread(l.plugins.Dirs); err != nil {
			return err
		}
	}
	owners := map[netip.Addr]*pod{}
	for _, p := range l.pods() {
		if err := l.plugPod(ctx, p); err != nil {
			return err
		}
		if other := owners[p.addr]; other != nil {
			return fmt.Errorf("the plugins gave %s to both the %s and the %s; "+
				"give each node a range of its own, with ${POD_RANGE} or ${NODE}",
				p.addr, other.Name, p.Name)
		}
		owners[p.addr] = p
	}
	l.expectPodDevices()
	l.onWire = !l.client.node.routesItself(l.client.addr)
	if l.onWire {
		return nil
	}
	for _, p := range l.pods() {
		if far := p.node.peer; !far.routesItself(p.addr) {
			if err := far.dev.Route(netns.Single(p.addr), p.node.addr); err != nil {
				return err
			}
		}
	}
	return nil
}

// routesItself reports whether the node reaches an address by some other device than its uplink.
func (n *node) routesItself(addr netip.Addr) bool {
	routes, err := n.RouteGet(addr.AsSlice())
	return err == nil && len(routes) > 0 && routes[0].LinkIndex != n.dev.Index()
}

func (l *lab) pluginRuntime() (r cni.Runtime, err error) {
	r.Timeout, r.Dirs = pluginTimeoutKey.Of(l.Options), []string{"/opt/cni/bin", "/usr/lib/cni", "/usr/libexec/cni"}
	if dir, given := binKey.Lookup(l.Options); given {
		if dir, err = filepath.Abs(dir); err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return r, fmt.Errorf("find the plugins: %w", err)
		}
		r.Dirs = []string{dir}
	}
	r.Template, err = cni.Read(configKey.Of(l.Options))
	return r, err
}

func (l *lab) sandbox(p *pod, number int) (*cni.Sandbox, error) {
	l.sandboxes++
	return l.plugins.Prepare(cni.Pod{
		Placeholders: cni.Placeholders{
			Node: int(p.node.number), Pod: number, PodRange: p.node.podRange(), Uplink: uplink, MTU: l.podMTU(),
		},
		ID: fmt.Sprintf("tare-%s-%d-%d", l.Run, l.Index, l.sandboxes), NetNS: p.Path(), Interface: uplink,
	})
}

func (l *lab) plugPod(ctx context.Context, p *pod) error {
	sandbox, err := l.sandbox(p, int(p.host()))
	if err != nil {
		return err
	}
	// A plugin may keep state outside the lab, even from an ADD that failed.
	l.atExit = append(l.atExit, func() error { return p.node.release(sandbox) })
	if err := p.node.runPlugins(func() error { return sandbox.Add(ctx) }); err != nil {
		return fmt.Errorf("add the %s: %w", p.Name, err)
	}
	return p.findAddr()
}

// release deletes a sandbox that is no longer measured, without waiting long.
func (n *node) release(sandbox *cni.Sandbox) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return n.runPlugins(func() error { return sandbox.Del(ctx) })
}

// findAddr reads what the plugins have given the pod.
func (p *pod) findAddr() (err error) {
	if p.dev, err = p.Device(uplink); err != nil {
		return fmt.Errorf("the plugins made no interface: %w", err)
	}
	addrs, err := p.AddrList(p.dev.Link, netlink.FAMILY_V4)
	if err != nil {
		return fmt.Errorf("list addresses of %s: %w", p.dev, err)
	}
	if len(addrs) == 0 {
		return fmt.Errorf(`the plugins gave the %s no IPv4 address; add an "ipam" section with an IPv4 range`, p.Name)
	}
	p.addr, _ = netip.AddrFromSlice(addrs[0].IP.To4())
	return nil
}

// startPluginThread makes the thread on which the node's plugins run: in its
// network, on its CPU, and with empty state folders that only this node sees.
func (n *node) startPluginThread(pluginDirs []string) error {
	jobs, results := make(chan func() error), make(chan error)
	go func() {
		results <- n.Do(func() error {
			if err := errors.Join(pinThread(n.cpu), hideState(pluginDirs)); err != nil {
				return err
			}
			for results <- nil; ; {
				results <- (<-jobs)()
			}
		})
	}()
	n.runPlugins = func(job func() error) error {
		jobs <- job
		return <-results
	}
	return <-results
}

// hideState gives the calling thread a /run and a /var/lib of its own, which
// hold nothing but those of the kept folders that lie there.
func hideState(keep []string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("create mount namespace for the plugins: %w", err)
	}
	for _, state := range []string{"/run", "/var/lib"} {
		kept := map[string]*os.File{}
		for _, dir := range keep {
			if strings.HasPrefix(dir, state+"/") {
				file, err := os.Open(dir)
				if err != nil {
					return fmt.Errorf("find the plugins: %w", err)
				}
				defer file.Close()
				kept[dir] = file
			}
		}
		err := unix.Mount("tmpfs", state, "tmpfs", 0, "mode=755")
		for dir, file := range kept {
			err = errors.Join(err, os.MkdirAll(dir, 0o755),
				unix.Mount(fmt.Sprintf("/proc/thread-self/fd/%d", file.Fd()), dir, "", unix.MS_BIND|unix.MS_REC, ""))
		}
		if err != nil {
			return fmt.Errorf("give the plugins their own %s: %w", state, err)
		}
	}
	return nil
}
