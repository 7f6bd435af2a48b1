//go:build !xla

package main

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPlainBuildSaysHowToGetADevice(t *testing.T) {
	winds := windFile(t)
	inFolder(t)
	require.Contains(t, refuse(t, "train "+winds+" --task forecast --out run --device cuda"), "go build -tags xla")
	require.NoDirExists(t, "run")
	require.Contains(t, refuse(t, "gradcheck --devices 2"), "cpu is one device")
}
