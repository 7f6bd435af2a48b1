package atomicfile

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Where locks are local to a node, another node's live file looks unlocked.
func TestAnotherNodesFileIsKeptUntilItIsAbandoned(t *testing.T) {
	folder := t.TempDir()
	theirs := filepath.Join(folder, ".sphaera-othernode-ABCDEFGHIJ.part")
	require.NoError(t, os.WriteFile(theirs, []byte("part"), 0o600))
	clearAfter := func(idle time.Duration) {
		require.NoError(t, os.Chtimes(theirs, time.Time{}, time.Now().Add(-idle)))
		require.NoError(t, Write(filepath.Join(folder, "out.nc"), func(io.Writer) error { return nil }))
		Sweep(folder)
	}
	clearAfter(48 * time.Hour)
	require.FileExists(t, theirs)
	clearAfter(8 * 24 * time.Hour)
	require.NoFileExists(t, theirs)
}
