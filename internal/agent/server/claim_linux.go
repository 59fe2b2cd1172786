package server

import (
	"context"
	crand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"syscall"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
)

func (s *supervisor) claim(ctx context.Context, want agent.ClaimRequest, ready func(agent.Claimed)) (rpc.None, error) {
	var claimed agent.Claimed
	// The probes take ports from the bottom of the range, and know of no claims.
	for port := int(want.Range.Last); port >= int(want.Range.First) && len(claimed.Ports) < want.Count; port-- {
		lock, err := claimPort(netip.AddrPortFrom(want.Addr, uint16(port)))
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			return rpc.None{}, fmt.Errorf("find a free port: %w", err)
		}
		defer lock.Close()
		claimed.Ports = append(claimed.Ports, uint16(port))
	}
	if len(claimed.Ports) < want.Count {
		return rpc.None{}, fmt.Errorf("%d more free ports are needed from %d to %d on %v; run fewer workloads at once",
			want.Count-len(claimed.Ports), want.Range.First, want.Range.Last, want.Addr)
	}
	err := s.makeScratch()
	if err == nil {
		claimed.Dir, err = os.MkdirTemp(s.scratch, "")
	}
	if err != nil {
		return rpc.None{}, fmt.Errorf("make a scratch folder (TMPDIR chooses where): %w", err)
	}
	ready(claimed)
	<-ctx.Done()
	return rpc.None{}, os.RemoveAll(claimed.Dir)
}

// claimPort locks a port that is free. The lock is an abstract socket: like
// the port it belongs to the network namespace, and goes with its process.
func claimPort(at netip.AddrPort) (io.Closer, error) {
	lock, err := net.ListenUnixgram("unixgram", &net.UnixAddr{Name: "@tare-port-" + at.String()})
	if err != nil {
		return nil, err
	}
	tcp, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(at))
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	defer tcp.Close()
	udp, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(at))
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	defer udp.Close()
	return lock, nil
}

func (s *supervisor) writeFile(ctx context.Context, f agent.File) (rpc.None, error) {
	if rel, err := filepath.Rel(s.scratch, f.Path); err != nil || !filepath.IsLocal(rel) {
		return rpc.None{}, fmt.Errorf("write %s: it is not in a claimed folder", f.Path)
	}
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o700); err != nil {
		return rpc.None{}, err
	}
	file, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return rpc.None{}, err
	}
	_, err = file.Write(f.Data)
	var seed [32]byte
	_, _ = crand.Read(seed[:]) // It never fails.
	random := rand.NewChaCha8(seed)
	for left := int64(f.Random); left > 0 && err == nil; left -= 1 << 20 {
		if err = ctx.Err(); err == nil {
			_, err = io.CopyN(file, random, min(left, 1<<20))
		}
	}
	if err == nil && f.Random > 0 {
		err = file.Sync() // Or the kernel would write it back during some trial.
	}
	return rpc.None{}, errors.Join(err, file.Close())
}
