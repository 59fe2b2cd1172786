// Package e2e tests the built program as a user runs it.
//
// Go runs the tests that do not call t.Parallel first, one at a time. A test stays among those only if it asserts a
// speed, or disturbs the machine or a shared cluster, and its comment then says "Serial" and why. All others call
// t.Parallel, and must pass on a machine that is fully loaded.
package e2e
