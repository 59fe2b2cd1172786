package agent

import "tare/internal/agent/rpc"

// SSBDFlag makes an agent turn on Speculative Store Bypass Disable for itself
// and all that it starts. Whether that took is for StoreBypass to say.
const SSBDFlag = "--ssbd"

// StoreBypass returns the distinct values of Speculation_Store_Bypass among the
// threads of the worker, which is where the probes run.
var StoreBypass = rpc.NewOp[rpc.None, []string](protocol, "store-bypass")
