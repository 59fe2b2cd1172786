// Package relay delays and drops the frames of a wire in user space, for kernels that have no
// netem. It needs only packet sockets, which a plain user has in their own namespace, and exists on Linux only.
package relay
