// Package bpf holds the lab's eBPF programs: a router, a service balancer and a
// shortcut between sockets. They are assembled at run time, so they need no
// compiler and no generated object. It exists on Linux only.
package bpf
