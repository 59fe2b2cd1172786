// Package server is the agent itself: it serves the operations of package agent
// on the machine under test.
package server
