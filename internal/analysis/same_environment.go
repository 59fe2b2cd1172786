package analysis

import (
	"cmp"
	"fmt"

	"tare/internal/param"
	"tare/internal/record"
)

// EnvironmentChanges says what of a subject is not as it was.
// It leaves out what differs by chance, or is new in each run.
func EnvironmentChanges(then, now record.Environment) []string {
	both := &subject{environments: []record.Environment{then, now}}
	var changes []string
	for _, f := range (&data{subjects: []*subject{both}}).environmentFacts() {
		isNewEachTime := f.identifies == param.NamespaceName || f.identifies == param.Address
		if was, is := f.read(then), f.read(now); was != is && !f.isIncidental && !isNewEachTime {
			changes = append(changes,
				fmt.Sprintf("%s was %s and is %s", f.name, cmp.Or(was, "none"), cmp.Or(is, "none")))
		}
	}
	return changes
}
