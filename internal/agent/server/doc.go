// Package server is the agent itself: it serves the operations of package agent
// on the machine under test. It runs the probes in workers, and outside
// programs under a supervisor, which are all its children.
package server
