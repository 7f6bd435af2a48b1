package join

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// piece has some days, and one pressure as a scalar.
func piece(path, timeName, units string, pressure float64, days ...float64) Piece {
	time := axis.Axis{Name: timeName, Role: axis.Time, Len: len(days), Values: days, Units: "days since 2000-01-01"}
	_ = time.DecodeTimes("", 0)
	level := axis.Axis{Name: "level", Role: axis.Level, Len: 1, Values: []float64{pressure}, Units: units}
	return Piece{path, axis.Stack{Name: "t", Axes: []axis.Axis{time}, Others: []axis.Coordinate{{Axis: level}}}}
}

func TestPiecesJoinByWhatTheirCoordinatesMean(t *testing.T) {
	s, owners, err := Pieces([]Piece{
		piece("a", "time", "hPa", 850, 1, 0), piece("b", "valid_time", "Pa", 50000, 1), piece("c", "time", "mb", 500, 0),
	})
	require.NoError(t, err)
	require.Equal(t, "level 500, 850 hPa; time 2000-01-01, 2000-01-02", axis.Describe(s.Axes))
	require.Equal(t, []Owner{{2, 0}, {1, 0}, {0, 1}, {0, 0}}, owners)
}

func TestPiecesOfUnlikeThingsAreRefused(t *testing.T) {
	with := func(p Piece, attributes ...string) Piece {
		p.Stack.Attributes = stored.Texts(attributes...)
		return p
	}
	first, second, third := piece("a", "time", "hPa", 500, 0), piece("b", "time", "hPa", 500, 1), piece("c", "time", "hPa", 500, 2)
	for want, pieces := range map[string][]Piece{
		"leave fields out: b has level 850 hPa":        {first, piece("b", "time", "hPa", 850, 1)},
		"a and b both have a field at time=2000-01-01": {first, piece("b", "time", "hPa", 500, 0)},
		"b has the maximum over time, but a has the mean": {
			with(first, "cell_methods", "time: mean"), with(second, "cell_methods", "area: mean time: maximum"),
		},
		`"t" in c is equatorial, but "t" in b is galactic`: {
			first, with(second, "coordinate_frame", "galactic"), with(third, "coordinate_frame", "equatorial"),
		},
	} {
		_, _, err := Pieces(pieces)
		require.ErrorContains(t, err, want)
	}
}
