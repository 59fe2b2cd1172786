// Package apps holds the workloads that run a real application and its own
// client: Redis, and downloads over HTTP, FTP and SSH.
package apps

import "tare/internal/workload"

// Kinds lists the application workloads.
func Kinds() []workload.Kind {
	return []workload.Kind{redisKind, httpDownload.kind(), ftp.kind(), scp.kind()}
}
