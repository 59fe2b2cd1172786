package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"tare/internal/agent"
	"tare/internal/record"
	"tare/internal/target"
	"tare/internal/target/lab/scratchdisk"
)

var _ target.Storage = (*subject)(nil)

// diskHome is a folder that every Linux has, in the init process's own /proc. Mounts
// over it hide nothing that a program needs, and no folder has to be removed.
const diskHome = "/proc/fs"

func addVolume(ctx context.Context, l *lab) error {
	dir := dirKey.Of(l.Options)
	if dir != "" {
		if info, err := os.Stat(dir); err != nil {
			return l.refuse(dirKey, "%v", err)
		} else if !info.IsDir() {
			return l.refuse(dirKey, "it is not a folder")
		}
	}
	l.layout.Volume = dir
	if !l.has(diskKey) {
		return nil
	}
	kind := diskKey.Of(l.Options)
	var err error
	l.layout.Volume, err = scratchdisk.Make(ctx, scratchdisk.Spec{
		Name: fmt.Sprintf("tare-%s-%d", l.Run, l.Index), Home: diskHome, Space: int64(l.Needs.Volume),
		// /tmp is often in memory.
		ImageDir: cmp.Or(dir, os.Getenv("TMPDIR"), "/var/tmp"),
		Fscrypt:  kind == fscryptDisk, DMCrypt: kind == dmCryptDisk,
	})
	switch {
	case errors.Is(err, errors.ErrUnsupported) && l.Implied:
		l.layout.Volume, l.layout.NoVolume = "", fmt.Sprintf("disk=%s: %v", kind, err)
	case err != nil:
		return fmt.Errorf("disk=%s: %w", kind, err)
	}
	return nil
}

// Volume implements target.Storage.
func (s *subject) Volume(ctx context.Context, _ target.Placement) (*target.Volume, error) {
	e, err := s.Endpoint(ctx, target.Placement{})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.layout.Volume == "" {
		return nil, target.Unsupported("%s", cmp.Or(s.layout.NoVolume, "this subject has neither dir= nor disk="))
	}
	if s.volume == nil || s.volume.Endpoint != e {
		s.volume = &target.Volume{Endpoint: e, Dir: s.layout.Volume}
	}
	return s.volume, nil
}

// describeVolume asks any agent, as all see the same mounts.
func (s *subject) describeVolume(ctx context.Context, at *target.Endpoint) (*record.Storage, error) {
	if s.layout.Volume == "" {
		return nil, nil
	}
	storage, err := agent.DescribeVolume.Call(ctx, at.Conn, s.layout.Volume)
	if err != nil {
		return nil, fmt.Errorf("describe the volume: %w", err)
	}
	if kind := diskKey.Of(s.spec.Options); kind == plainDisk {
		storage.Encryption = cmp.Or(storage.Encryption, "none")
	} else if kind != "" && storage.Encryption != string(kind) {
		return nil, fmt.Errorf("disk=%s: the kernel does not show the volume as encrypted that way", kind)
	}
	return &storage, nil
}
