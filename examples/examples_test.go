package examples_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/testkit"
)

func output(t *testing.T, example string, args ...string) string {
	t.Helper()
	testkit.TakesSeconds(t)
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
	return figure(t, output, name+" accuracy")
}

func figure(t *testing.T, output, name string) float64 {
	t.Helper()
	match := regexp.MustCompile(name + `: (\S+)`).FindStringSubmatch(output)
	require.NotNil(t, match, output)
	v, err := strconv.ParseFloat(match[1], 64)
	require.NoError(t, err)
	return v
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

func TestRollout(t *testing.T) {
	out := output(t, "rollout")
	require.Less(t, figure(t, out, "model error"), 0.8*figure(t, out, "persistence error"))
}

func TestUNet(t *testing.T) {
	out := output(t, "unet")
	require.Greater(t, accuracy(t, out, "model"), accuracy(t, out, "threshold")+0.2)
}

func TestCharacters(t *testing.T) {
	require.Contains(t, output(t, "characters"), "twenty-one, twenty-two, twenty-three, twenty-four, twenty-five")
}

func TestAssimilate(t *testing.T) {
	out := output(t, "assimilate")
	require.Less(t, figure(t, out, "geopotential error"), 0.1)
	require.Less(t, figure(t, out, "vorticity error"), 0.1)
	require.Less(t, figure(t, out, "divergence error"), 0.1)
}
