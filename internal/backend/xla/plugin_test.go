package xla

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThePluginThatPipLeavesIsFound(t *testing.T) {
	shims, packages := t.TempDir(), t.TempDir()
	script := "#!/bin/sh\necho\necho /nowhere\necho " + packages
	require.NoError(t, os.WriteFile(filepath.Join(shims, "python3"), []byte(script), 0o700))
	t.Setenv("PATH", shims)
	want := filepath.Join(packages, "jax_plugins/xla_cuda13/xla_cuda_plugin.so")
	require.NoError(t, os.MkdirAll(filepath.Dir(want), 0o777))
	require.NoError(t, os.WriteFile(want, nil, 0o600))
	got, err := PluginPath("cuda")
	require.NoError(t, err)
	require.Equal(t, want, got)
}
