//go:build unix

package atomicfile

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAKilledRunsFileIsRemovedAndALivingOnesIsKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.nc")
	started := func() *File {
		f, err := Create(path)
		require.NoError(t, err)
		_, err = f.Write([]byte("part"))
		require.NoError(t, err)
		return f
	}
	living, killed := started(), started()
	require.NoError(t, killed.temporary.Close()) // which is all that death does
	require.FileExists(t, killed.temporary.Name())
	require.NoError(t, started().Commit())
	require.NoFileExists(t, killed.temporary.Name())
	require.NoError(t, living.Commit())
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Len(t, left, 1)
}
