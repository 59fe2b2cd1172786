package main

import (
	"fmt"
	"io"
	"net"
	"os"

	"github.com/vishvananda/netns"

	labnetns "tare/internal/target/lab/netns"
)

// relay forwards each connection to an address here to an address in a named network namespace, so that
// the two namespaces need no link. It serves until it is killed.
func relay(here, namespace, there string) error {
	handle, err := netns.GetFromName(namespace)
	if err != nil {
		return fmt.Errorf("open the namespace %s: %w", namespace, err)
	}
	listener, err := net.Listen("tcp", here)
	if err != nil {
		return err
	}
	for {
		near, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer near.Close()
			far, err := dialIn(handle, there)
			if err != nil {
				fmt.Fprintln(os.Stderr, "nodetool:", err)
				return
			}
			// The copies end when either side closes or resets its connection.
			go func() { _, _ = io.Copy(far, near); far.Close() }()
			_, _ = io.Copy(near, far)
		}()
	}
}

func dialIn(namespace netns.NsHandle, address string) (conn net.Conn, err error) {
	err = labnetns.OnThread(func() error {
		if err := netns.Set(namespace); err != nil {
			return err
		}
		conn, err = net.Dial("tcp", address)
		return err
	})
	return conn, err
}
