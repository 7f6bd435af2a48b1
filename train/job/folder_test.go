package job

import (
	"errors"
	"io/fs"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

func TestAFileSystemWithoutLocksIsNoError(t *testing.T) {
	defer func(own func(*flock.Flock) (bool, error)) { tryLock = own }(tryLock)
	for _, cause := range []error{syscall.ENOLCK, syscall.ENOSYS, syscall.EOPNOTSUPP} {
		tryLock = func(*flock.Flock) (bool, error) { return false, &fs.PathError{Op: "flock", Err: cause} }
		notes := 0
		f := folder{dir: t.TempDir(), notef: func(string, ...any) { notes++ }}
		require.NoError(t, errors.Join(f.claim(Settings{}), f.release()))
		require.Equal(t, 1, notes)
	}
}
