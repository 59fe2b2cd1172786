package target

import "tare/internal/param"

// MaxLoad is the option of every kind whose network is shared with others. Such
// a kind only lists it: the plan and the run loop enforce it.
var MaxLoad = param.BitRate("max-load", "the most that a workload may send; one that cannot keep to it is skipped")
