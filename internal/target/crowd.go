package target

import (
	"context"
	"time"
)

// A Crowd is idle objects that exist on a cluster during one subject's trials, and not during those of the others.
type Crowd struct {
	Count int
	// Noun names them, as "Services" does.
	Noun string
	// Form is the same where one subject's objects can stand in for another's.
	Form string
	// Time is about how long it takes to make them all and to remove them again.
	Time time.Duration
}

// A Crowder can keep a part of a Crowd, and see when a change of it has taken effect. It is there where
// Needs has Crowds. It opens with none, and Close removes them. Its errors end the run.
type Crowder interface {
	// Hold makes or removes objects until it has that many.
	Hold(ctx context.Context, count int) error
	// Settle returns once the subject's nodes have taken in all that any subject's Hold has done.
	// Where the nodes put the objects in a random order, it makes them draw another.
	Settle(context.Context) error
}
