// Package bench measures the built-in probes beside their peers, through the
// built program. It reports figures and asserts none: run `make bench` on an
// idle machine.
package bench
