package e2e

import (
	"sync"
	"testing"
)

// A long test that began late would run on alone at the end. Go starts the first parallel test first, and the
// others in no fixed order, so the long ones are parts of this one, whose file sorts first.
func TestLong(t *testing.T) {
	t.Parallel()
	var parts sync.WaitGroup
	for name, part := range map[string]func(*testing.T){
		"a private cluster":        testOnAPrivateCluster,
		"an encrypted cluster":     testEncryptedCluster,
		"lab commands of the docs": testLabCommandsOfTheDocsWork,
	} {
		parts.Go(func() { t.Run(name, part) })
	}
	parts.Wait()
}
