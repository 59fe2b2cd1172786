package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"tare/internal/target"
	"tare/internal/target/lab/netns"
	"tare/internal/target/lab/wg"
	"tare/internal/vocab"
)

// addWireGuard makes a tunnel the nodes' carrier.
func addWireGuard(_ context.Context, l *lab) error {
	addTunnel := map[encryption]func(*node, wg.Config) (netns.Device, error){
		wireGuard: addKernelWireGuard, wireGuardGo: l.startWireGuardGo,
	}[l.encryption()]
	if addTunnel == nil {
		return nil
	}
	var configs [2]wg.Config
	if err := wg.ExchangeKeys(&configs[0], &configs[1]); err != nil {
		return fmt.Errorf("make WireGuard keys: %w", err)
	}
	const tunnelHost = 254
	for i, n := range l.nodes {
		c := configs[i]
		c.MTU, c.Peer, c.PeerRange = l.carrierMTU(), n.peer.addr, n.peer.podRange()
		tunnel, err := addTunnel(n, c)
		if err != nil {
			return err
		}
		n.carrier, n.carrierAddr, n.nextHop = tunnel, n.innerAddr(tunnelHost), onLink
		err = errors.Join(tunnel.Up(netns.Single(n.carrierAddr)),
			tunnel.Route(netns.Single(n.peer.innerAddr(tunnelHost)), onLink))
		if err != nil {
			return err
		}
	}
	if l.is(hostKind) {
		from, to := l.layout.Nodes[0], l.layout.Nodes[1]
		from.Addr, to.Addr = l.nodes[0].carrierAddr, l.nodes[1].carrierAddr
		l.layout.Paths[vocab.Host] = direct(from, to)
	}
	l.layout.Encryption = string(l.encryption())
	l.expect(l.encryptedPaths(), between(l.nodes[0].carrier, l.nodes[1].carrier)...)
	return nil
}

// encryptedPaths are the pods' between the nodes, or the nodes' own where there are no pods.
func (l *lab) encryptedPaths() []vocab.Path {
	if l.is(hostKind) {
		return []vocab.Path{vocab.Host}
	}
	return crossPodPaths
}

func addKernelWireGuard(n *node, c wg.Config) (netns.Device, error) {
	tunnel, err := wg.AddKernel(n.Namespace, c)
	if errors.Is(err, unix.EOPNOTSUPP) {
		err = target.Unsupported("this kernel has no WireGuard; " +
			"try `sudo modprobe wireguard`, or encrypt=wireguard-go, which measures the user-space one")
	}
	return tunnel, err
}

const (
	// tunnelCommand follows Command to make a process one side of a wireguard-go tunnel.
	tunnelCommand = "tunnel"
	// tunnelReady is all that such a process prints unless it fails.
	tunnelReady = "ready\n"
)

// startWireGuardGo runs a node's side of the tunnel in a process of its own, on the node's CPU.
func (l *lab) startWireGuardGo(n *node, c wg.Config) (netns.Device, error) {
	tun, err := os.OpenFile("/dev/net/tun", os.O_RDWR, 0)
	if errors.Is(err, os.ErrPermission) {
		return netns.Device{}, target.Unsupported("wireguard-go needs a tun device (%w); "+
			"run tare with sudo, or make /dev/net/tun writable for all, as most distributions do", err)
	}
	if err != nil {
		return netns.Device{}, target.Unsupported("wireguard-go needs a tun device (%w); try `sudo modprobe tun`", err)
	}
	defer tun.Close()
	// The keys travel by a socket, so they are in no argument and no file.
	ours, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return netns.Device{}, err
	}
	l.atExit = append(l.atExit, ours.Close)
	cmd := self(Command, tunnelCommand)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, theirs
	pid, err := n.start(cmd)
	if err := errors.Join(err, theirs.Close(), json.NewEncoder(ours).Encode(c)); err != nil {
		return netns.Device{}, fmt.Errorf("start wireguard-go: %w", err)
	}
	output := make([]byte, len(tunnelReady))
	length, _ := io.ReadFull(ours, output) // A short read is reported next.
	if string(output) != tunnelReady {
		rest, _ := io.ReadAll(ours) // It has failed either way.
		message := strings.TrimSpace(string(output[:length]) + string(rest))
		return netns.Device{}, fmt.Errorf("wireguard-go ended: %s", message)
	}
	l.tunnels = append(l.tunnels, pid)
	return n.Device(wg.Device)
}

// serveTunnel is the process that startWireGuardGo starts.
func serveTunnel() error {
	var c wg.Config
	if err := json.NewDecoder(os.Stdin).Decode(&c); err != nil {
		return fmt.Errorf("read the tunnel's settings: %w", err)
	}
	if err := wg.StartUserSpace(c); err != nil {
		return err
	}
	if _, err := os.Stdout.WriteString(tunnelReady); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

// tunnelCPU returns what the user-space tunnels have used so far.
func (l *lab) tunnelCPU() (time.Duration, error) {
	var total time.Duration
	for _, pid := range l.tunnels {
		// The process's CPU clock, as clock_getcpuclockid(3) names it.
		var used unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|2), &used); err != nil {
			return 0, errors.New("wireguard-go has ended")
		}
		total += time.Duration(used.Nano())
	}
	return total, nil
}
