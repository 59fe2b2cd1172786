package target

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tare/internal/agent"
	"tare/internal/agent/rpc"
	"tare/internal/param"
)

// SSBD is the option of every kind that starts agents. Such a kind starts them
// with AgentArgs, and calls ProveSSBD on each.
var SSBD = param.Switch("ssbd", "turn on Speculative Store Bypass Disable for the agents and all that they start").
	About(param.Kernel)

// AgentArgs returns the arguments that start an agent for a subject.
func AgentArgs(options param.Values) []string {
	if SSBD.Of(options) {
		return []string{agent.Command, agent.SSBDFlag}
	}
	return []string{agent.Command}
}

// ProveSSBD checks that the mitigation is on where the options ask for it. The
// error is Unsupported where the kernel leaves a process no choice.
func ProveSSBD(ctx context.Context, client *agent.Client, options param.Values) error {
	if !SSBD.Of(options) {
		return nil
	}
	states, err := agent.StoreBypass.Call(ctx, client.Conn, rpc.None{})
	if err != nil {
		return fmt.Errorf("prove ssbd=on: %w", err)
	}
	return judgeSSBD(states)
}

func judgeSSBD(states []string) error {
	const switched = "thread mitigated"
	said := strings.Join(states, ", ")
	switch {
	case said == switched:
		return nil
	case slices.Contains(states, switched):
		return fmt.Errorf("ssbd=on reached only some threads: they report %q", said)
	case said == "":
		return Unsupported("ssbd=on: this kernel does not report Speculation_Store_Bypass, " +
			"so the mitigation cannot be proven")
	case strings.HasSuffix(said, "mitigated"):
		return Unsupported("ssbd=on would change nothing: the kernel already forces the mitigation here (%q)", said)
	}
	return Unsupported("ssbd=on: the kernel does not let a process turn the mitigation on (it reports %q); "+
		"that needs a CPU with SSBD, and spec_store_bypass_disable=prctl", said)
}
