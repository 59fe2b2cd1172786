// Package e2e tests the built program as a user runs it. Its tests load the
// machine, so they run one at a time.
package e2e
