package album

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNaturalOrder(t *testing.T) {
	ordered := []string{
		"02.png", "2.png", "10.png", "a", "a1", "a2b", "a10", "b/99999999999999999999998", "b/99999999999999999999999",
	}
	for i, a := range ordered {
		for j, b := range ordered {
			require.Equal(t, i < j, compareNaturally(a, b) < 0, "%s and %s", a, b)
		}
	}
}

func TestPartnersGoByStems(t *testing.T) {
	entries := func(names ...string) (all []Entry) {
		for _, name := range names {
			all = append(all, Entry{Path: name, within: name})
		}
		return all
	}
	places, err := Partners(entries("x/a.jpg", "b.jpg"), entries("b_mask.png", "c.png", "a.png"))
	require.NoError(t, err)
	require.Equal(t, []int{2, 0}, places)
	places, err = Partners(entries("x/1.jpg", "y/1.jpg"), entries("y/1.png", "x/1.png"))
	require.NoError(t, err)
	require.Equal(t, []int{1, 0}, places)
	_, err = Partners(entries("a.jpg", "b.jpg"), entries("a.png", "c.png"))
	require.ErrorContains(t, err, "no picture has the stem of b.jpg")
	_, err = Partners(entries("a.jpg", "a.png"), entries("a.png"))
	require.ErrorContains(t, err, "have one stem")
}

func TestAFolderAppearsWholeOrNotAtAll(t *testing.T) {
	parent := t.TempDir()
	out := filepath.Join(parent, "out")
	start := func(names ...string) *Folder {
		f, err := CreateFolder(out, names)
		require.NoError(t, err)
		require.NoError(t, f.Write(0, func(io.Writer) error { return nil }))
		return f
	}
	listed := func(folder string) (names []string) {
		entries, err := os.ReadDir(folder)
		require.NoError(t, err)
		for entry := range slices.Values(entries) {
			names = append(names, entry.Name())
		}
		return names
	}
	start("a.png", "b.png").Discard()
	require.Empty(t, listed(parent))
	require.NoError(t, start("a.png").Commit())
	require.NoError(t, start("x/b.png").Commit())
	require.Equal(t, []string{"a.png", "x"}, listed(out))
}
