// Package netns holds network namespaces that have no name outside this
// process, and sets up their devices, routes and sysctls through the kernel's
// own interfaces. It knows nothing of nodes and pods, and exists on Linux only.
package netns
