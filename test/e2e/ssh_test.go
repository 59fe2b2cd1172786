package e2e

import (
	"os"
	"testing"

	"tare/internal/testenv"
	"tare/internal/testenv/testssh"
)

// Serial, because it asserts a rate.
func TestSSHMeasuresAShapedLinkAndADisk(t *testing.T) {
	hosts := testssh.Start(t)
	hosts.One.Run(t, "tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "40mbit", "burst", "32k",
		"latency", "20ms")
	subject := "metal=ssh,client=one,server=two,config=" + hosts.Config + ",dir=" + hosts.One.Home
	args := []string{"--agent", testenv.Agent(t), "--subject", subject, "--workload", "tcp-stream",
		"--workload", smallDisk, "--workload", "syscall", "--rounds", "3"}

	tare(t, append([]string{"run"}, args...)...).exits(2, "client one", "server two", "load average", "--yes")
	tare(t, "run", "--yes", "--subject", subject, "--workload", "tcp-crr").exits(2, "--allow disruptive")
	tare(t, "run", "--yes", "--subject", "ssh,client=-V").exits(2, "want a host")
	tare(t, "doctor", "--agent", testenv.Agent(t), "--subject", subject).exits(0).prints("192.0.2.1 reaches 192.0.2.2")

	r := measure(t, append(args, "--yes")...)
	if got := r.result("metal/host", "tcp-stream", "throughput").Value; got < 10e6 || got > 44e6 {
		t.Errorf("a link of 40 Mbit/s carried %.0f bit/s", got)
	}
	r.result("metal", "syscall", "rate")
	reachedTheDisk(t, r, "metal")
	hosts.AwaitClean(t)
}

func TestSSHOutlastsALostSessionAndEndsWithTare(t *testing.T) {
	t.Parallel()
	hosts := testssh.Start(t)
	subject, storeBypass := "ssh,client=one,config="+hosts.Config+",dir="+hosts.One.Home, testenv.StoreBypass(t)
	if storeBypass == testenv.SSBDOptional {
		subject, storeBypass = subject+",ssbd=on", "thread mitigated"
	}
	c := prepare(t, "run", "--yes", "--agent", testenv.Agent(t), "--subject", subject,
		"--workload", smallDisk, "--rounds", "1000").start().awaitTrials(1)
	for _, pid := range hosts.One.Sessions() {
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Kill()
		}
	}
	run := c.awaitTrials(len(c.saved().Trials) + 4).saved()
	if last := run.Trials[len(run.Trials)-1]; last.Error != "" ||
		run.Environments[0].Nodes[0].Machine.StoreBypass != storeBypass {
		t.Errorf("got %+v in %+v", last, run.Environments)
	}
	if err := c.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	c.wait()
	hosts.AwaitClean(t)
}
