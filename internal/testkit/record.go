package testkit

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// RequireRecord fails if a line of the file is not among the lines, or the other way round.
// With RECORD_API set, it adds the new ones to the file. It never takes one away.
func RequireRecord(t *testing.T, path string, lines []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	without := func(all, some []string) []string {
		return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(some, line) })
	}
	require.Empty(t, without(recorded, lines), "%s promises these, and users' programs may rely on them", path)
	if os.Getenv("RECORD_API") != "" {
		require.NoError(t, os.WriteFile(path, []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(lines))), "\n")+"\n"), 0o666))
		return
	}
	require.Empty(t, without(lines, recorded), "these are new: if they are meant to stay, run make api")
}
