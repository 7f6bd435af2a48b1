//go:build amd64 || arm64

package library

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALibraryIsFoundUnderFedorasNameInACondaEnvironment(t *testing.T) {
	installed, _ := filepath.Glob("/lib/*/libm.so.6")
	onFedora, _ := filepath.Glob("/lib64/libm.so.6")
	installed = append(installed, onFedora...)
	if len(installed) == 0 {
		t.Skip("the C library is not where it usually is")
	}
	prefix := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(prefix, "lib"), 0o700))
	require.NoError(t, os.Symlink(installed[0], filepath.Join(prefix, "lib", "libroots.so.0.1")))

	type functions struct{ cubeRoot func(float64) float64 }
	roots := Library[functions]{Name: "roots", Bind: func(b *Binder, f *functions) { Bind(b, &f.cubeRoot, "cbrt") }}
	var root float64
	use := func() error {
		f, err := roots.Load()
		if err == nil {
			root = f.cubeRoot(8)
		}
		return err
	}
	require.ErrorIs(t, OnThread(use), ErrMissing)
	t.Setenv("CONDA_PREFIX", prefix)
	require.NoError(t, OnThread(use))
	require.InDelta(t, 2, root, 1e-15)
}
