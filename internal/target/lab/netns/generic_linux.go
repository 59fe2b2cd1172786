package netns

import (
	"encoding/binary"
	"fmt"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// An Attr is an attribute of a generic netlink message.
type Attr = *nl.RtAttr

// Bytes makes an attribute that holds data as it is.
func Bytes(id int, data []byte) Attr { return nl.NewRtAttr(id, data) }

// Number makes an attribute that holds a number in the machine's byte order.
func Number[T uint8 | uint16 | uint32](id int, n T) Attr {
	data, _ := binary.Append(nil, binary.NativeEndian, n) // T has a fixed size.
	return Bytes(id, data)
}

// Nest makes an attribute that holds others.
func Nest(id int, children ...Attr) Attr {
	attr := nl.NewRtAttr(id|unix.NLA_F_NESTED, nil)
	for _, child := range children {
		attr.AddChild(child)
	}
	return attr
}

// A Send gives one command to a generic netlink family.
type Send func(command uint8, attrs ...Attr) error

// Generic lets f give commands to version 1 of a family, inside the namespace.
// It fails with ENOENT where the kernel has no such family.
func (n *Namespace) Generic(name string, f func(Send) error) error {
	return n.Do(func() error {
		family, err := netlink.GenlFamilyGet(name)
		if err != nil {
			return fmt.Errorf("find netlink family %s: %w", name, err)
		}
		return f(func(command uint8, attrs ...Attr) error {
			const version = 1
			request := nl.NewNetlinkRequest(int(family.ID), unix.NLM_F_ACK)
			request.AddRawData([]byte{command, version, 0, 0})
			for _, attr := range attrs {
				request.AddRawData(attr.Serialize())
			}
			_, err := request.Execute(unix.NETLINK_GENERIC, 0)
			return err
		})
	})
}
