// Package wg sets up one side of a WireGuard tunnel, in the kernel or in user
// space. Addresses and routes are left to the caller. It exists on Linux only.
package wg
