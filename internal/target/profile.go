package target

import (
	"context"

	"tare/internal/agent"
	"tare/internal/agent/profile"
)

// ProfileFinding names the finding of a doctor that has tried it.
const ProfileFinding = "profile for --explain"

// TryProfile samples for no time at all. Where the kernel refuses, its Unsupported error names the setting.
func (e *Endpoint) TryProfile(ctx context.Context) error {
	_, sampling, err := agent.Profile.Start(ctx, e.Conn, profile.Request{})
	if err == nil {
		_, err = sampling.Stop(ctx)
	}
	return err
}
