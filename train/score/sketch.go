package score

import (
	"cmp"
	"math"
	"slices"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/simd/kernel"
	"github.com/sphaera/sphaera/internal/simd/linalg"
)

// mostLags is the longest lead that the baselines are fitted for. Later ones follow from it.
const mostLags = 40

// A sketch is a part of a record's anomalies that fits in memory: some stretches of time, at some of the points.
type sketch struct {
	// samples has each row's number in the record, and stretch the stretch that the row is in.
	samples, stretch []int
	// block is the one that each row is held out with.
	block []int
	// columns are places in a sample, and channels has each one's channel.
	columns, channels []int
	// areas are the shares of a channel's known area that the columns stand for.
	areas []float64
	// scales has each channel's root mean square.
	scales []float64
	// raw is the values as they are read. Then values has them over their scale, times the root of their area.
	raw    []float64
	values linalg.Matrix[float32]
}

func (l Layout) sketchPoints() int {
	const fewest, inAll = 128, 4096
	return min(max(inAll/len(l.Channels), fewest), l.Grid.Size())
}

func (l Layout) sketchRows() int {
	const fewest, most = 64, 2048
	return min(max(mostValues/(len(l.Channels)*l.sketchPoints()), fewest), most)
}

func newSketch(r Record, mean []float64) *sketch {
	s := &sketch{scales: make([]float64, len(r.Channels))}
	for number, stretch := range stretches(r.Runs, r.sketchRows()) {
		for _, sample := range stretch {
			s.samples, s.stretch = append(s.samples, sample), append(s.stretch, number)
		}
	}
	s.block = blocksOf(r, s.samples)
	areas := r.areas()
	for c := range r.Channels {
		points, total := probes(r.channel(mean, c), r.sketchPoints()), 0.0
		for _, point := range points {
			total += areas[point]
		}
		for _, point := range points {
			s.columns = append(s.columns, c*len(areas)+point)
			s.channels = append(s.channels, c)
			s.areas = append(s.areas, areas[point]/total)
		}
	}
	s.raw = make([]float64, len(s.samples)*len(s.columns))
	return s
}

const sketchBlocks = 4

// blocksOf goes by date, since runs may be interleaved. Runs that share dates are separate flows, and go in order.
func blocksOf(r Record, samples []int) []int {
	var dates []calendar.Date
	for _, sample := range samples {
		dates = append(dates, r.date(sample))
	}
	if len(slices.Compact(slices.SortedFunc(slices.Values(dates), compareDates))) == len(dates) {
		return blocksByDate(dates, sketchBlocks)
	}
	blocks := make([]int, len(samples))
	for row := range blocks {
		blocks[row] = row * sketchBlocks / len(samples)
	}
	return blocks
}

// stretches returns the runs, or if they have too many samples, pieces that are evenly spread over them.
func stretches(runs [][]int, most int) [][]int {
	const fewestPieces = 8
	var pieces [][]int
	total := 0
	for _, run := range runs {
		total += len(run)
		pieces = slices.AppendSeq(pieces, slices.Chunk(run, most/fewestPieces))
	}
	if total <= most {
		return runs
	}
	var kept [][]int
	passed, taken := 0, 0
	for _, piece := range pieces {
		passed += len(piece)
		if taken+len(piece) <= passed*most/total {
			kept, taken = append(kept, piece), taken+len(piece)
		}
	}
	return kept
}

// follows reports whether the sketch has the sample that is some steps after a row, as many rows on.
func (s *sketch) follows(row, lag int) bool {
	return row >= 0 && row+lag < len(s.samples) && s.stretch[row] == s.stretch[row+lag]
}

// lags returns the longest lag that has enough pairs to be fitted.
func (s *sketch) lags() int {
	const rowsPerLag = 8
	longest := 1
	for row := range s.samples {
		for longest < min(mostLags, len(s.samples)/rowsPerLag) && s.follows(row, longest+1) {
			longest++
		}
	}
	return longest
}

func (s *sketch) set(row int, anomaly []float64) {
	for i, column := range s.columns {
		s.raw[row*len(s.columns)+i] = orZero(anomaly[column])
	}
}

func (s *sketch) normalize() {
	for i, v := range s.raw {
		column := i % len(s.columns)
		s.scales[s.channels[column]] += s.areas[column] * v * v / float64(len(s.samples))
	}
	for c, square := range s.scales {
		s.scales[c] = cmp.Or(math.Sqrt(square), 1)
	}
	s.values = newMatrix(len(s.samples), len(s.columns))
	for i, v := range s.raw {
		column := i % len(s.columns)
		s.values.Data[i] = float32(v * math.Sqrt(s.areas[column]) / s.scales[s.channels[column]])
	}
	s.raw = nil
}

// centredOn returns a copy in which some rows have the mean 0. Anomalies sum to 0 over the whole record, so without
// that the others could be told from them.
func (s *sketch) centredOn(uses func(row int) bool) *sketch {
	mean, count := make([]float32, len(s.columns)), float32(0)
	for row := range s.samples {
		if !uses(row) {
			continue
		}
		count++
		for i, v := range s.values.Row(row) {
			mean[i] += (v - mean[i]) / count
		}
	}
	centred := *s
	centred.values = newMatrix(s.values.Rows, s.values.Cols)
	for i, v := range s.values.Data {
		centred.values.Data[i] = v - mean[i%len(mean)]
	}
	return &centred
}

func newMatrix(rows, columns int) linalg.Matrix[float32] {
	return linalg.Dense(make([]float32, rows*columns), rows, columns)
}

func times[T kernel.Float](a, b linalg.Matrix[T]) linalg.Matrix[T] {
	product := linalg.Dense(make([]T, a.Rows*b.Cols), a.Rows, b.Cols)
	linalg.Product[T]{A: a, B: b}.Parallel(kernel.Active[T](), product)
	return product
}
