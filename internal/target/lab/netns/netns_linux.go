package netns

import (
	"fmt"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// A Namespace lives until it is closed and nothing runs in it.
type Namespace struct {
	// Handle speaks route netlink inside the namespace, from any goroutine.
	*netlink.Handle
	Name string
	file *os.File
}

// New makes an empty namespace. The name is for messages.
func New(name string) (*Namespace, error) {
	n := &Namespace{Name: name}
	err := OnThread(func() (err error) {
		if err = unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return err
		}
		if n.file, err = os.Open("/proc/thread-self/ns/net"); err != nil {
			return err
		}
		n.Handle, err = netlink.NewHandle(unix.NETLINK_ROUTE)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("create network namespace for %s: %w", name, err)
	}
	return n, nil
}

// OnThread runs f on a thread that is never used again, so f may change it for good.
func OnThread(f func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- f()
	}()
	return <-done
}

// Do runs f inside the namespace. Sockets that f opens and processes that it
// starts stay there; goroutines that it starts are outside.
func (n *Namespace) Do(f func() error) error {
	return OnThread(func() error {
		if err := unix.Setns(n.FD(), unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("enter %s: %w", n.Name, err)
		}
		return f()
	})
}

// FD returns the descriptor that holds the namespace.
func (n *Namespace) FD() int { return int(n.file.Fd()) }

// Path returns a name by which child processes can open the namespace.
func (n *Namespace) Path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), n.FD()) }

// Close lets the namespace go.
func (n *Namespace) Close() error {
	n.Handle.Close()
	return n.file.Close()
}

// Sysctls maps paths below /proc/sys/net, which each namespace has to itself, to values.
type Sysctls map[string]string

// Set writes sysctls in no particular order.
func (n *Namespace) Set(sysctls Sysctls) error {
	return n.Do(func() error {
		for name, value := range sysctls {
			if err := os.WriteFile("/proc/sys/net/"+name, []byte(value), 0); err != nil {
				return fmt.Errorf("set sysctl in %s: %w", n.Name, err)
			}
		}
		return nil
	})
}

// ReadProc returns a file below the namespace's /proc/net.
func (n *Namespace) ReadProc(name string) (text string, err error) {
	err = n.Do(func() error {
		data, err := os.ReadFile("/proc/thread-self/net/" + name)
		text = string(data)
		return err
	})
	return text, err
}
