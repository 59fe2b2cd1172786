package lab

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"tare/internal/target"
)

// setCongestion names the congestion control on every route, so that it holds
// for servers and tools that cannot be told. A namespace's own sysctl takes
// only the few that the machine allows to everyone.
func setCongestion(_ context.Context, l *lab) error {
	name := congestionKey.Of(l.Options)
	if err := tryCongestion(name); err != nil {
		return err
	}
	for _, st := range l.stacks {
		routes, err := st.RouteList(nil, netlink.FAMILY_V4)
		if err != nil {
			return fmt.Errorf("list routes of %s: %w", st.Name, err)
		}
		for _, route := range routes {
			route.Congctl = name
			route.Flags &= int(netlink.FLAG_ONLINK) // The others are the kernel's to set.
			if err := st.RouteReplace(&route); err != nil {
				return fmt.Errorf("set congestion control on the route to %s in %s: %w", route.Dst, st.Name, err)
			}
		}
	}
	return nil
}

func tryCongestion(name string) error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if err := unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, name); err != nil {
		hint := "load its module"
		if list, err := os.ReadFile("/proc/sys/net/ipv4/tcp_available_congestion_control"); err == nil {
			hint += ", or choose from " + strings.Join(strings.Fields(string(list)), ", ")
		}
		return target.Unsupported("this kernel offers no congestion control %q; %s", name, hint)
	}
	return nil
}
