package dataset_test

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset"
)

func sumsOf(offsets [2][]int) (sums []int) {
	for _, row := range offsets[0] {
		for _, column := range offsets[1] {
			sum := row + column
			if min(row, column) < 0 {
				sum = -1
			}
			sums = append(sums, sum)
		}
	}
	return sums
}

// requireArrangements goes through the variables that can be opened in the working folder, and counts them.
func requireArrangements(t *testing.T) (count int) {
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		names, _ := dataset.Variables([]string{path}, dataset.Options{}) // some are made to be refused
		for _, name := range names {
			f, err := dataset.Open(path, dataset.Options{Variable: name})
			if err != nil {
				continue
			}
			a, size := f.Arrangement(), 1
			for _, axis := range a.Axes {
				size *= axis.Len
			}
			places, points := sumsOf(a.Places), sumsOf(a.Points)
			require.Len(t, places, f.Grid().Size(), path)
			require.Len(t, points, size, path)
			for point, place := range places {
				require.True(t, place < 0 || points[place] == point, "%s: point %d", path, point)
			}
			require.NoError(t, f.Close())
			count++
		}
		return err
	}))
	return count
}

func TestThePlacesOfEveryKindOfFileLeadBackToTheirPoints(t *testing.T) {
	for _, archive := range []string{"meaning", "identity", "sky_and_weather"} {
		t.Run(archive, func(t *testing.T) {
			inArchive(t, "testdata/"+archive+".zip")
			require.Positive(t, requireArrangements(t))
		})
	}
	t.Chdir("testdata")
	require.Positive(t, requireArrangements(t))
}
