//go:build !agents

package embed

import "embed"

var embedded embed.FS // empty
