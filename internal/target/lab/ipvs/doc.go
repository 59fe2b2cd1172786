// Package ipvs sets up the kernel's IP Virtual Server in a namespace, and reads
// its counters. It exists on Linux only.
package ipvs
