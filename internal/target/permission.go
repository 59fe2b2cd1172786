package target

// A Permission is a value of --allow. The lab needs none.
type Permission string

// The permissions.
const (
	Disruptive  Permission = "disruptive"
	Privileged  Permission = "privileged"
	ClusterWide Permission = "cluster-wide"
)

// Permissions lists them all.
func Permissions() []Permission { return []Permission{Disruptive, Privileged, ClusterWide} }
