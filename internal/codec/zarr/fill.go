package zarr

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// An array's fill value stands for the chunks that were never written. Whether it also marks missing values is
// xarray's convention and not Zarr's: in version 2 it does, and in version 3 an attribute has the mark.

// numberOf reads a fill value, which may be a number, a word such as "NaN" or true, or bits in hexadecimal.
func numberOf(raw json.RawMessage, t stored.Type) (v float64, given bool) {
	text := strings.Trim(string(raw), `"`)
	digits, isHex := strings.CutPrefix(text, "0x")
	if bits, err := hex.DecodeString(digits); isHex && err == nil && len(bits) == t.Size {
		decoded := make([]float64, 1)
		stored.Type{Kind: t.Kind, Size: t.Size, BigEndian: true}.Decode(decoded, bits)
		return decoded[0], true
	}
	switch text {
	case "true":
		return 1, true
	case "false":
		return 0, true
	}
	v, err := strconv.ParseFloat(text, 64)
	return v, err == nil
}

// markMissing gives the variable the _FillValue that its metadata stands for.
func markMissing(v *stored.Variable, m metadata) {
	if m.Version == 3 {
		// A float is in base 64.
		raw, err := base64.StdEncoding.DecodeString(v.Text("_FillValue"))
		if err == nil && len(raw) == stored.Float64.Size {
			mark := make([]float64, 1)
			stored.Float64.Decode(mark, raw)
			v.Attributes["_FillValue"] = stored.Attribute{Numbers: mark, Type: v.Type}
		}
		return
	}
	fill, given := numberOf(m.Fill, v.Type)
	_, hasMark := v.Attributes["_FillValue"]
	// Zero is the default of Zarr's libraries, so it says nothing.
	if given && !hasMark && fill != 0 && !isBoolean(m.dtype()) {
		v.Attributes["_FillValue"] = stored.Attribute{Numbers: []float64{fill}, Type: v.Type}
	}
}

// hasGaps reports whether the absent chunks of an array are missing data. The format leaves them undefined if there is
// no fill value. But zarr-python then leaves out chunks of zeros, so coordinates and masks, which have no gaps,
// get those.
func hasGaps(v *stored.Variable, m metadata) bool {
	_, given := numberOf(m.Fill, v.Type)
	isCoordinate := len(v.Axes) == 0 || len(v.Axes) == 1 && (v.Axes[0].Name == path.Base(v.Name) || v.Type.Integer())
	return !given && !isCoordinate && !isBoolean(m.dtype())
}

// gaps are the chunks that were found to be absent. Integers have no NaN, so their values are replaced after decoding.
type gaps struct {
	axes       []stored.Axis
	chunkShape []int

	lock   sync.Mutex
	absent map[int64]bool
}

func (g *gaps) key(place []int) (key int64) {
	for axis, at := range place {
		key = key*int64(g.axes[axis].Len) + int64(at)
	}
	return key
}

func (g *gaps) add(place []int) {
	g.lock.Lock()
	defer g.lock.Unlock()
	g.absent[g.key(place)] = true
}

// blank sets NaN where values from place first on came from an absent chunk.
func (g *gaps) blank(values []float64, first int64) {
	g.lock.Lock()
	defer g.lock.Unlock()
	place, last := make([]int, len(g.axes)), len(g.axes)-1
	for len(g.absent) > 0 && len(values) > 0 {
		rest := first
		for axis, along := range slices.Backward(g.axes) {
			place[axis] = int(rest%int64(along.Len)) / g.chunkShape[axis]
			rest /= int64(along.Len)
		}
		column := int(first % int64(g.axes[last].Len))
		run := min(len(values), g.axes[last].Len-column, g.chunkShape[last]-column%g.chunkShape[last])
		if g.absent[g.key(place)] {
			for i := range run {
				values[i] = math.NaN()
			}
		}
		values, first = values[run:], first+int64(run)
	}
}
