package cf

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/simd/kernel"
)

// A Reader fills dst with values from place first on.
type Reader = func(dst []float64, first int64) error

// Values that mean "missing" wherever they stand: NetCDF's default for floats, and HEALPix's UNSEEN.
var alwaysMissing = []float64{9.969209968386869e36, -1.6375e30}

// WithoutMissing turns the marks, in either precision, and infinities into NaN.
func WithoutMissing(read Reader, marks []float64) Reader {
	marks = slices.Concat(marks, alwaysMissing)
	for _, mark := range marks {
		marks = append(marks, float64(float32(mark)))
	}
	slices.Sort(marks)
	marks = slices.Compact(marks)
	below, above := ordinaryRange(marks)
	return func(dst []float64, first int64) error {
		err := read(dst, first)
		if low, high, _ := kernel.Extremes(dst); low > below && high < above {
			return err
		}
		for i, v := range dst {
			if (v <= below || v >= above) && (math.IsInf(v, 0) || slices.Contains(marks, v)) {
				dst[i] = math.NaN()
			}
		}
		return err
	}
}

// ordinaryRange returns the marks nearest to zero on either side. Most values lie between them, and need no search.
func ordinaryRange(marks []float64) (below, above float64) {
	below, above = math.Inf(-1), math.Inf(1)
	for _, mark := range marks {
		if mark < 0 {
			below = max(below, mark)
		} else if mark >= 0 {
			above = min(above, mark)
		}
	}
	return below, above
}

// A packing is what the CF conventions say about a variable's stored numbers.
type packing struct {
	scale, offset float64
	// wrap is added to negative numbers that are meant as unsigned.
	wrap float64
	// Each holds for the stored numbers, then for the unpacked ones.
	marks     [2][]float64
	low, high [2]float64
}

// Physical reads a variable in its own units, with NaN for missing values.
func Physical(v *stored.Variable, marks []float64) Reader {
	read := unpacked(v, marks)
	if !v.Direct {
		return read
	}
	// A piece is still in the cache when it is unpacked and searched for marks.
	const piece = 1 << 15
	return func(dst []float64, first int64) error {
		for part := range slices.Chunk(dst, piece) {
			if err := read(part, first); err != nil {
				return err
			}
			first += int64(len(part))
		}
		return nil
	}
}

func unpacked(v *stored.Variable, marks []float64) Reader {
	p := packingOf(v)
	if p.scale == 1 && p.offset == 0 && p.wrap == 0 && math.IsInf(p.low[0], -1) && math.IsInf(p.high[0], 1) {
		return WithoutMissing(v.Read, slices.Concat(marks, p.marks[0]))
	}
	return WithoutMissing(func(dst []float64, first int64) error {
		err := v.Read(dst, first)
		for i, raw := range dst {
			raw = p.unsigned(raw)
			dst[i] = raw*p.scale + p.offset
			if p.excludes(0, raw) || p.excludes(1, dst[i]) {
				dst[i] = math.NaN()
			}
		}
		return err
	}, marks)
}

func (p *packing) unsigned(raw float64) float64 {
	if raw < 0 {
		return raw + p.wrap
	}
	return raw
}

func (p *packing) excludes(stage int, v float64) bool {
	return v < p.low[stage] || v > p.high[stage] || slices.Contains(p.marks[stage], v)
}

func packingOf(v *stored.Variable) *packing {
	inf := math.Inf(1)
	p := &packing{scale: 1, low: [2]float64{-inf, -inf}, high: [2]float64{inf, inf}}
	if numbers := v.Numbers("scale_factor"); len(numbers) > 0 {
		p.scale = numbers[0]
	}
	if numbers := v.Numbers("add_offset"); len(numbers) > 0 {
		p.offset = numbers[0]
	}
	// Before _Unsigned, a range such as 0 to −1 was the way to say that bytes go up to 255.
	valid := v.Numbers("valid_range")
	wrapsRound := v.Type.Size == 1 && len(valid) == 2 && valid[0] >= 0 && valid[1] < 0 && valid[0] < math.MaxInt8
	if v.Type.Kind == stored.Signed && (strings.EqualFold(v.Text("_Unsigned"), "true") || wrapsRound) {
		p.wrap = math.Ldexp(1, 8*v.Type.Size)
	}
	packed := v.Type.Integer() && p.scales()

	for _, name := range []string{"_FillValue", "missing_value"} {
		for _, mark := range v.Numbers(name) {
			p.marks[0] = append(p.marks[0], p.unsigned(mark))
			if v.Type.Kind == stored.Float {
				p.marks[0] = append(p.marks[0], float64(float32(mark)))
			}
			if packed && v.Attributes[name].Type.Kind == stored.Float {
				p.marks[1] = append(p.marks[1], mark)
			}
		}
	}
	// NetCDF's default marks what was never written, as netCDF4-python has it.
	if v.Numbers("_FillValue") == nil && p.wrap == 0 {
		p.marks[0] = append(p.marks[0], v.Unwritten...)
	}
	p.bound(v, "valid_min", 0, packed, &p.low)
	p.bound(v, "valid_max", 0, packed, &p.high)
	p.bound(v, "valid_range", 0, packed, &p.low)
	p.bound(v, "valid_range", 1, packed, &p.high)
	// A range without room says nothing. It is what a search for the extremes starts from, or a pair of zeros.
	for stage := range p.low {
		if p.low[stage] >= p.high[stage] {
			p.low[stage], p.high[stage] = -inf, inf
		}
	}
	return p
}

func (p *packing) scales() bool { return p.scale != 1 || p.offset != 0 }

// validRange returns the limits that a variable declares, in unpacked units.
func (p *packing) validRange() [2]float64 {
	low, high := p.low[0]*p.scale+p.offset, p.high[0]*p.scale+p.offset
	if p.scale < 0 {
		low, high = high, low
	}
	// The limits on unpacked values were widened by a step of the packing.
	step := math.Abs(p.scale)
	return [2]float64{max(low, p.low[1]+step), min(high, p.high[1]-step)}
}

// withoutRange returns a coordinate without its range of validity, which is often wrong on those.
func withoutRange(c *stored.Variable) *stored.Variable {
	bare := *c
	bare.Attributes = maps.Clone(c.Attributes)
	maps.DeleteFunc(bare.Attributes, func(name string, _ stored.Attribute) bool {
		return strings.HasPrefix(name, "valid_")
	})
	return &bare
}

// bound takes a limit in floats on packed integers to be in physical units, as NOAA's files have it.
func (p *packing) bound(v *stored.Variable, name string, i int, packed bool, limits *[2]float64) {
	switch numbers := v.Numbers(name); {
	case i >= len(numbers):
	case packed && v.Attributes[name].Type.Kind == stored.Float:
		// Unpacking moves a value by up to half a step, which must not take it out of range.
		limits[1] = numbers[i] + math.Copysign(p.scale, limits[1])
	case v.Type.Kind == stored.Float && v.Type.Size == 4:
		limits[0] = float64(float32(numbers[i]))
	default:
		limits[0] = p.unsigned(numbers[i])
	}
}

// ReadAll decodes a whole variable that is known to be within the limits.
func ReadAll(read Reader, count int64) ([]float64, error) {
	values := make([]float64, count)
	return values, read(values, 0)
}

// unpackedValues reads a coordinate. Ranges of validity are often wrong on those, so they are not applied.
func unpackedValues(c *stored.Variable) ([]float64, error) {
	packed := packingOf(c)
	values, err := ReadAll(c.Read, c.Len())
	for i, v := range values {
		values[i] = packed.unsigned(v)*packed.scale + packed.offset
	}
	return values, err
}
