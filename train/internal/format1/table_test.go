package format1

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestACopyCountsTheFieldsInTheOrderOfTheirFirstRows(t *testing.T) {
	for text, want := range map[string]string{
		"level;lat;lon;t\n850;0;0;1,5\n500;0;0;NA\n850;0;180;3\n": "timestamp 0,lat,lon,t\n1970-01-01 00:00:00,0e+00,0e+00,1.5e+00\n" +
			"1970-01-01 00:00:01,0e+00,0e+00,NaN\n1970-01-01 00:00:00,0e+00,1.8e+02,3e+00\n",
		"02/01/2000,0,0,1\n01/02/2000,0,0,2\n": "1970-01-01 00:00:00,0e+00,0e+00,1e+00\n1970-01-01 00:00:01,0e+00,0e+00,2e+00\n",
	} {
		path, other := filepath.Join(t.TempDir(), "a.csv"), "none.nc"
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		remove, err := Positions{}.InRowOrder(&path, &other)
		require.NoError(t, err)
		copied, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, []string{want, "none.nc"}, []string{string(copied), other})
		remove()
		require.NoFileExists(t, path)
	}
}
