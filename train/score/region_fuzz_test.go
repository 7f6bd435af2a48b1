package score

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzParseRegion(f *testing.F) {
	for _, text := range []string{"global", "20..90", "5°S..5°N, 170W..120W", "−5..5,170..-170"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := ParseRegion(text); err == nil {
			require.True(t, -90 <= r.south && r.south <= r.north && r.north <= 90, "%q gave %v", text, r)
		}
	})
}
