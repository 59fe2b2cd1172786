//go:build agents

package embed

import "embed"

// Only the Makefile sets the build tag, just after it has made the agents. So a
// plain go build never picks up those of an older version.
//
//go:embed embedded
var embedded embed.FS
