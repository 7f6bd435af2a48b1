package examples_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func output(t *testing.T, example string, args ...string) string {
	t.Helper()
	var log strings.Builder
	command := exec.CommandContext(t.Context(), "go", append([]string{"run", "./" + example}, args...)...)
	command.Stderr = &log
	out, err := command.Output()
	require.NoError(t, err, log.String())
	t.Log(string(out))
	return string(out)
}

func accuracy(t *testing.T, output, name string) float64 {
	t.Helper()
	match := regexp.MustCompile(name + ` accuracy: (\S+)`).FindStringSubmatch(output)
	require.NotNil(t, match, output)
	v, err := strconv.ParseFloat(match[1], 64)
	require.NoError(t, err)
	return v
}

func TestSMHA(t *testing.T) {
	out := output(t, "smha")
	require.Greater(t, accuracy(t, out, "upright"), 0.6)
	require.InDelta(t, accuracy(t, out, "upright"), accuracy(t, out, "rotated"), 0.02)
}

func TestMHA(t *testing.T) { require.Greater(t, accuracy(t, output(t, "mha"), "test"), 0.7) }

func TestQuaternion(t *testing.T) {
	require.Greater(t, accuracy(t, output(t, "quaternion"), "transport"), 0.95)
}

func TestGradcheck(t *testing.T) {
	require.Regexp(t, `^passed: .*\nFAILED: .* input 0 at \[1 0\]`, output(t, "gradcheck"))
}

func TestCausal(t *testing.T) { require.Greater(t, accuracy(t, output(t, "causal"), "test"), 0.95) }

func TestPatterns(t *testing.T) {
	folder := t.TempDir()
	output(t, "patterns", folder)
	for _, name := range []string{"tokens.png", "map.png", "angles.png"} {
		require.FileExists(t, filepath.Join(folder, name))
	}
}
