//go:build !agents

package agentbin

import "embed"

var embedded embed.FS // empty
