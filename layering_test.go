package sphaera_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const module = "github.com/sphaera/sphaera/"

func TestPackagesImportOnlyEarlierOnes(t *testing.T) {
	order := []string{"internal", "sphere", "internal/local", "internal/ir", "internal/backend", "internal/descent", "ops", "graph", "attention", "perceptron", "dataset", "train", "cmd", "examples", "api"}
	trainOrder := []string{module + "train", module + "train/score", module + "train/internal/problem", module + "train/task", module + "train/models", module + "train/job", module + "train/experiment"}
	rank := func(path string) int {
		if strings.HasPrefix(path, module+"internal/gradcases") { // it is shared by the command and the tests
			return slices.Index(order, "cmd")
		}
		for i, folder := range slices.Backward(order) {
			if strings.Contains(folder, "/") && strings.HasPrefix(path, module+folder) {
				return i
			}
		}
		top, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
		require.Contains(t, order, top)
		return slices.Index(order, top)
	}
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(listing)) {
		path, dependencies := strings.Fields(line)[0], strings.Fields(line)[1:]
		for _, dependency := range dependencies {
			if strings.HasPrefix(dependency, module) {
				require.LessOrEqual(t, rank(dependency), rank(path), "%s imports %s", path, dependency)
			}
			if dependency == module+"dataset/samples" {
				require.GreaterOrEqual(t, rank(path), slices.Index(order, "cmd"), "the library package %s embeds data", path)
			}
			if own, other := slices.Index(trainOrder, path), slices.Index(trainOrder, dependency); own >= 0 {
				require.Less(t, other, own, "%s imports %s", path, dependency)
			}
			if path == module+"sphere" {
				require.NotContains(t, dependency, "gorgonia")
			}
		}
	}
}
