package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/testkit"
)

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func blocksOf(t *testing.T, tutorial, language string) (blocks []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(contents(t, "../docs/tutorials/"+tutorial), -1) {
		blocks = append(blocks, match[1])
	}
	require.NotEmpty(t, blocks)
	return blocks
}

// follow runs a tutorial's commands in a folder of its own, and returns that and what they printed. They see the clone's data, and go runs in the clone.
func follow(t *testing.T, tutorial string) (folder, printed string) {
	t.Helper()
	testkit.TakesSeconds(t)
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the tutorials need a POSIX shell")
	}
	clone, err := filepath.Abs("..")
	require.NoError(t, err)
	folder = t.TempDir()
	require.NoError(t, os.Symlink(filepath.Join(clone, "dataset"), filepath.Join(folder, "dataset")))
	script := `go() { command go -C "$CLONE" "$@"; }; PATH="$GOBIN:$PATH"` + "\n" + strings.Join(blocksOf(t, tutorial, "sh"), "")
	var log strings.Builder
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Stderr = folder, &log
	command.Env = append(command.Environ(), "CLONE="+clone, "GOBIN="+filepath.Join(folder, "bin"))
	out, err := command.Output()
	require.NoError(t, err, log.String())
	t.Log(string(out))
	return folder, string(out)
}

func TestTheTutorialsQuoteTheExamples(t *testing.T) {
	words := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	for tutorial, example := range map[string]string{"model.md": "smha", "compare.md": "compare"} {
		for _, block := range blocksOf(t, tutorial, "go") {
			require.Contains(t, words(contents(t, example+"/main.go")), words(block), tutorial)
		}
	}
}

func TestTheModelTutorial(t *testing.T) {
	folder, out := follow(t, "model.md")
	require.Contains(t, out, "gradients passed")
	require.Greater(t, accuracy(t, out, "upright"), 0.6)
	require.InDelta(t, accuracy(t, out, "upright"), accuracy(t, out, "rotated"), 0.02)
	require.FileExists(t, filepath.Join(folder, "boot.png"))
}

func TestTheForecastTutorial(t *testing.T) {
	folder, out := follow(t, "forecast.md")
	require.Contains(t, out, "by crps: gated beats the best baseline up to 3 hours")
	for _, name := range []string{"last.png", "run/report.html", "judged/evaluation.html", "forecast.nc", "model.onnx"} {
		require.FileExists(t, filepath.Join(folder, name))
	}
}

func TestTheComparisonTutorial(t *testing.T) {
	folder, out := follow(t, "compare.md")
	require.Regexp(t, `(?s)^inpaint .*\nstatic .*\ngate +0\.\d+ ± .*\nsouth alone .*\nmean .*\nforecast .*\ngate +0\.\d+ ± .*\npersistence `, out)
	require.Contains(t, contents(t, filepath.Join(folder, "report.html")), "data:image/png")
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	pages := []string{"../README.md"}
	for _, pattern := range []string{"../docs/*.md", "../docs/*/*.md"} {
		found, err := filepath.Glob(pattern)
		require.NoError(t, err)
		pages = append(pages, found...)
	}
	for _, page := range pages {
		prose := regexp.MustCompile("(?s)```.*?```|`[^`]*`").ReplaceAllString(contents(t, page), "")
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(prose, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			require.FileExists(t, target, page)
			if link[2] != "" {
				heading := `(?im)^#+ ` + strings.ReplaceAll(link[2], "-", `\W+`) + `$`
				require.True(t, regexp.MustCompile(heading).MatchString(contents(t, target)), "%s links to %s", page, link[0])
			}
		}
	}
}
