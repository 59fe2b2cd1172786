// Package scratch makes the private folder in which an agent keeps its servers' keys and
// files, and removes those whose agents were killed. It exists on Linux only.
package scratch
