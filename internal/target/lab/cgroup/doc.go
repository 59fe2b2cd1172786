// Package cgroup makes the child cgroups to which the lab attaches socket
// programs, and finds those that a killed lab left. A cgroup is the one thing
// that does not end with a namespace. It exists on Linux only.
package cgroup
