package score

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/sphere"
)

func TestOnlyCloseSamplesGetADailyCycle(t *testing.T) {
	for step, want := range map[time.Duration]bool{6 * time.Hour: true, 36 * time.Hour: true, 730*time.Hour + 30*time.Minute: false} {
		var dates []calendar.Date
		for i := range 90 {
			at := time.Date(1982, 1, 16, 20, 0, 0, 0, time.UTC).Add(time.Duration(i) * step)
			dates = append(dates, calendar.Date{Year: at.Year(), Month: int(at.Month()), Day: at.Day(), Hour: at.Hour(), Minute: at.Minute()})
		}
		daily := false
		for _, w := range possibleCycle(Layout{Grid: sphere.BandLimit(2).Grid(), Channels: make([]Channel, 1)}, dates).Waves {
			daily = daily || w.Day > 0
		}
		require.Equal(t, want, daily, step)
	}
}
