package job

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/train"
)

// FuzzStoredTexts changes one text of a stored run. The run must then be refused, or be one that exports or says why not.
func FuzzStoredTexts(f *testing.F) {
	stored, err := train.ReadArchive("testdata/format3/ensemble/" + ModelFile)
	require.NoError(f, err)
	keys := slices.Sorted(maps.Keys(stored.Texts))
	for i, key := range keys {
		f.Add(uint8(i), stored.Texts[key])
	}
	for _, grid := range []string{`"grid":"none","nlat":7,"nlon":12`, `"grid":"","nlat":0,"nlon":0`} {
		config := strings.Replace(stored.Texts[configKey], `"grid":"equiangular-poles","nlat":7,"nlon":12`, grid, 1)
		require.NotEqual(f, stored.Texts[configKey], config)
		f.Add(uint8(slices.Index(keys, configKey)), config)
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		changed := train.Archive{Tensors: stored.Tensors, Texts: maps.Clone(stored.Texts)}
		key := keys[int(which)%len(keys)]
		changed.Texts[key] = text
		model, err := modelOf(changed)
		if err == nil {
			_, err = model.complete()
		}
		if text == stored.Texts[key] {
			require.NoError(t, err)
		}
	})
}
