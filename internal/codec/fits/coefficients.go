package fits

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
)

// An almTable is one set of coefficients as HEALPix and healpy write it. Each row has l² + l + m + 1, and then the real
// and the imaginary part. The rows may come in any order, and those that are left out are zero.
type almTable struct {
	index           column
	parts           [2]column
	degrees, orders int
	attributes      map[string]stored.Attribute
}

func (f *file) holdsCoefficients() bool {
	named := func(keyword, start string) bool { return strings.HasPrefix(strings.ToLower(f.text(keyword)), start) }
	return named("TTYPE1", "index") && named("TTYPE2", "real") && named("TTYPE3", "imag")
}

func (f *file) describeCoefficients(unit int32) (_ *almTable, err error) {
	t := &almTable{attributes: stored.Texts(stored.SkyFrame, frameOf(f.text("COORDSYS")))}
	if !f.says("TUNIT2", "unknown") {
		maps.Copy(t.attributes, stored.Texts("units", f.text("TUNIT2")))
	}
	for i, c := range []*column{&t.index, &t.parts[0], &t.parts[1]} {
		*c, err = f.columnAt(unit, int32(i+1))
		if err != nil {
			return nil, err
		}
		if !c.numeric() || c.count != t.index.count {
			return nil, errors.New("a table of coefficients needs as many real and imaginary parts as indices")
		}
	}
	return t, t.each(func(l, m int, _ [2]float64) {
		t.degrees, t.orders = max(t.degrees, l+1), max(t.orders, m+1)
	})
}

// each must run on the libraries' thread.
func (t *almTable) each(visit func(l, m int, parts [2]float64)) error {
	const piece, mostDegrees = 1 << 14, 1 << 15
	indices := make([]float64, piece)
	reals := make([]float64, piece)
	imaginaries := make([]float64, piece)
	for first := int64(0); first < t.index.count; first += piece {
		n := min(piece, t.index.count-first)
		err := cmp.Or(
			t.index.read(indices[:n], first),
			t.parts[0].read(reals[:n], first),
			t.parts[1].read(imaginaries[:n], first),
		)
		if err != nil {
			return err
		}
		for i, index := range indices[:n] {
			l := math.Floor(math.Sqrt(index - 1))
			m := index - 1 - l*l - l
			if !(l < mostDegrees && m >= 0) || m != math.Trunc(m) {
				return fmt.Errorf("the index %v is not l² + l + m + 1 for any 0 ≤ m ≤ l < %d", index, mostDegrees)
			}
			visit(int(l), int(m), [2]float64{reals[i], imaginaries[i]})
		}
	}
	return nil
}

// coefficientsOf gives the tables as one complex array (sets, degrees, orders). A lone table has no axis of sets.
func coefficientsOf(sets []*almTable) *stored.Variable {
	degrees, orders := 0, 0
	for _, t := range sets {
		degrees, orders = max(degrees, t.degrees), max(orders, t.orders)
	}
	v := &stored.Variable{Name: "alm", Type: stored.Type{Kind: stored.Complex, Size: 8}, Attributes: sets[0].attributes}
	if len(sets) > 1 {
		v.Axes = []stored.Axis{{Name: "extension", Len: len(sets)}}
	}
	v.Axes = append(v.Axes, stored.Axis{Name: "degree", Len: degrees}, stored.Axis{Name: "order", Len: orders})
	setSize := 2 * int64(degrees) * int64(orders)
	v.Read = func(dst []float64, first int64) error {
		clear(dst)
		return library.OnThread(func() (err error) {
			for set := first / setSize; set*setSize < first+int64(len(dst)) && err == nil; set++ {
				err = sets[set].each(func(l, m int, parts [2]float64) {
					for part, value := range parts {
						at := set*setSize + 2*(int64(l)*int64(orders)+int64(m)) + int64(part) - first
						if at >= 0 && at < int64(len(dst)) {
							dst[at] = value
						}
					}
				})
			}
			return err
		})
	}
	return v
}
