package agent

import (
	"tare/internal/agent/probe/disk"
	"tare/internal/agent/rpc"
	"tare/internal/record"
)

// The operations on a disk.
var (
	// DescribeVolume says what a folder lies on, and fails unless the agent can write there.
	DescribeVolume = rpc.NewOp[string, record.Storage](protocol, "describe-volume")
	// HoldFile lays out a data file and keeps it, across workers, until it is stopped.
	HoldFile = rpc.NewJob[disk.Layout, disk.File, rpc.None](protocol, "hold-file")
	// SweepFiles removes the data files that killed agents left in a folder, and lists them.
	SweepFiles = rpc.NewOp[string, []string](protocol, "sweep-files")
	// LoadDisk runs the built-in probe.
	LoadDisk = rpc.NewOp[disk.Trial, disk.Result](protocol, "load-disk")
	// WatchDisk readies the file for a program that Run starts, and counts until it is stopped.
	WatchDisk = rpc.NewJob[disk.Trial, rpc.None, disk.Seen](protocol, "watch-disk")
)
