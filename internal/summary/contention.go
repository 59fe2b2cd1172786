package summary

// A Background sets one cell's median latency beside a second load against that without it.
type Background struct {
	// Scope names that latency under load, which Overheads compares with the idle one.
	Scope
	// Idle and Loaded are in seconds, and Throughput is the second load's, in bits a second.
	Idle       float64 `json:"idle"`
	Loaded     float64 `json:"loaded"`
	Throughput float64 `json:"throughput"`
	// IdleMean and LoadedMean show the rare long waits that a median hides.
	IdleMean   float64 `json:"idle-mean,omitempty"`
	LoadedMean float64 `json:"loaded-mean,omitempty"`
}

// A FanIn says how several clients shared one server in a cell.
type FanIn struct {
	// Scope names their total.
	Scope
	Clients int `json:"clients"`
	// Total and Slowest are in the unit of that result. Fairness is Jain's index.
	Total    float64 `json:"total"`
	Slowest  float64 `json:"slowest"`
	Fairness float64 `json:"fairness"`
	// Laggard is set where one client got clearly less than the others, and more often than by chance.
	Laggard *Laggard `json:"laggard,omitempty"`
}

// A Laggard is a client that was the slowest in Times of the Trials. Its node need not be the cause.
type Laggard struct {
	Client int    `json:"client"` // counts from 1
	Node   string `json:"node,omitempty" text:"name"`
	Times  int    `json:"times"`
	Trials int    `json:"trials"`
}
