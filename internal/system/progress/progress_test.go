//go:build !lean

package progress

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABarCountsTheStepsThatAreLeft(t *testing.T) {
	var screen strings.Builder
	require.Nil(t, On(&screen))

	bar := &Bar{terminal: &screen}
	bar.Show(6, 10, "resumed")
	bar.Clear()
	bar.Show(7, 10, "resumed")
	require.Contains(t, screen.String(), "resumed")
	require.Equal(t, 0.5, bar.drawn.State().CurrentPercent)

	bar.Show(0, 10, "another run")
	require.Equal(t, 0.1, bar.drawn.State().CurrentPercent)
}
