package xla

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThePluginThatPipLeavesIsFound(t *testing.T) {
	environment := t.TempDir()
	t.Setenv("VIRTUAL_ENV", environment)
	want := filepath.Join(environment, "lib/python3.12/site-packages/jax_plugins/xla_cuda13/xla_cuda_plugin.so")
	require.NoError(t, os.MkdirAll(filepath.Dir(want), 0o777))
	require.NoError(t, os.WriteFile(want, nil, 0o600))
	got, err := PluginPath("cuda")
	require.NoError(t, err)
	require.Equal(t, want, got)
}
