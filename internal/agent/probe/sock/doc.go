// Package sock is blocking sockets for the probes' hot loops.
//
// Go's net package parks a goroutine and wakes it from a poller, which halves
// the rate of a ping-pong. These calls block their thread in the kernel, do not
// tell Go's scheduler, and allocate nothing. A goroutine in one keeps its
// processor, so the caller must raise GOMAXPROCS above the number of loops.
// Every socket has a short time-out, after which the runtime can stop the goroutine.
// The process should run with Go's preemption signals off: to the runtime a blocked call
// looks like a long computation, which it would interrupt every 10 ms.
package sock
