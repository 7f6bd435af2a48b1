package axis

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/permute"
)

func numbers(name string, role Role, units string, values ...float64) Axis {
	a := Axis{Name: name, Role: role, Units: units, Values: values, Len: len(values)}
	if role == Time {
		_ = a.DecodeTimes("", 0)
	}
	return a
}

const since = "hours since 2000-01-01"

// valuesAt returns an item's coordinates by their names.
func valuesAt(s *Stack, index int) map[string]float64 {
	values := map[string]float64{}
	for _, c := range s.Coordinates() {
		if c.Values != nil {
			values[c.Name] = c.Values[s.PlaceIn(c, index)]
		}
	}
	return values
}

func TestAnyFieldsKeepTheirCoordinatesHoweverTheyAreArrangedAndSelected(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var valid, starts, leads, members, levels []float64
		share, shape := []float64{1, 0.8, 0.3}[rng.IntN(3)], Unnamed(1+rng.IntN(3), 1+rng.IntN(3), 1+rng.IntN(2), 1+rng.IntN(2))
		apart := float64(6 * (1 + rng.IntN(3)))
		for _, item := range rng.Perm(Count(shape)) {
			if at := PlacesOf(item, shape); valid == nil || rng.Float64() < share {
				starts, leads = append(starts, apart*float64(at[0])), append(leads, 6*float64(at[1]))
				valid, members, levels = append(valid, apart*float64(at[0])+6*float64(at[1])), append(members, float64(at[2])), append(levels, float64(at[3]))
			}
		}
		start := numbers("start", Time, since, starts...)
		start.IsStart = true
		list := Stack{Axes: []Axis{{Len: len(valid), IsList: true}}}
		for _, a := range []Axis{numbers("valid", Time, since, valid...), start, numbers("member", Member, "", members...), numbers("lead", Lead, "hours", leads...), numbers("level", Level, "", levels...)} {
			list.Others = append(list.Others, Coordinate{a, []int{0}})
		}
		s := list
		require.NoError(t, s.Rearrange(nil, false))
		require.Equal(t, list.Len(), s.Len(), "nothing is padded or lost")
		require.True(t, share < 1 || !s.HasList())

		wanted := 0
		for i := range valid {
			if valid[i] == valid[0] && levels[i] == levels[0] {
				wanted++
			}
		}
		selected := s
		require.NoError(t, Select(map[string]string{"time": fmt.Sprintf("2000-01-%02dT%02d:00", 1+int(valid[0])/24, int(valid[0])%24), "level": fmt.Sprint(levels[0])}, 0, &selected))
		require.Equal(t, wanted, selected.Len())
		for _, s := range []Stack{s, selected} {
			for index := range s.Len() {
				require.Equal(t, valuesAt(&list, s.Source(index)), valuesAt(&s, index))
			}
		}
	}
}

func TestTakingPlacesTakesThoseOfTheCoordinatesAlongThem(t *testing.T) {
	s := Stack{Axes: Unnamed(2, 3), Others: []Coordinate{{Counting("across", 6), []int{1, 0}}}}
	s.Take(1, []int{2, 0})
	s.Take(1, []int{1})
	require.Equal(t, []float64{0, 1}, s.Others[0].Values)
	require.Equal(t, []int{0, 3}, []int{s.Source(0), s.Source(1)})
	require.Equal(t, &Kept{Places: []int{0}, Of: 3}, s.Axes[1].Kept)
}

func withIntervals(length float64, ends ...float64) Axis {
	a := numbers("time", Time, since, ends...)
	var intervals [][2]calendar.Date
	for _, end := range a.Dates {
		intervals = append(intervals, [2]calendar.Date{a.Calendar.After(end, -3600*length), end})
	}
	a.SetIntervals(intervals)
	return a
}

func TestShortIntervalsPairByTheirTimesAndAreSelectedByTheirBounds(t *testing.T) {
	sums, instants := withIntervals(6, 18, 24, 30), numbers("time", Time, since, 12, 18, 24)
	require.Equal(t, []int{1, 2, permute.Absent}, sums.PlacesIn(instants))
	days, noons := withIntervals(24, 24, 48), numbers("time", Time, since, 36, 12)
	require.Equal(t, []int{1, 0}, days.PlacesIn(noons))
	require.Equal(t, "2000-01-01", days.Label(0))

	places, err := sums.placesFor("2000-01-01", 0)
	require.NoError(t, err)
	require.Equal(t, []int{0, 1}, places)
	runningMeans := withIntervals(240, 24, 48)
	places, err = runningMeans.placesFor("2000-01-02", 0)
	require.NoError(t, err)
	require.Equal(t, []int{0}, places, "intervals that overlap go by their times")
}

func TestDrawnMembersDoNotKeepTheNumberOfTheirStart(t *testing.T) {
	s := &Stack{
		Axes:   []Axis{numbers("time", Time, since, 0, 6)},
		Others: []Coordinate{{Axis: numbers("number", Member, "", 0)}, {Axis: numbers("level", Level, "hPa", 850)}},
	}
	s.AddMembers(3)
	require.Equal(t, map[string]float64{"member": 2, "time": 6, "level": 850}, valuesAt(s, 5))
}
