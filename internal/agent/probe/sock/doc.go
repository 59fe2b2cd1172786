// Package sock is blocking sockets for the probes' hot loops.
//
// Go's net package parks a goroutine and wakes it from a poller, which halves
// the rate of a ping-pong. These calls block their thread in the kernel, do not
// tell Go's scheduler, and allocate nothing. A goroutine in one keeps its
// processor, so the caller must raise GOMAXPROCS above the number of loops.
// Every socket has a short time-out, which lets a signal end the call and so
// lets the runtime stop the goroutine.
package sock
