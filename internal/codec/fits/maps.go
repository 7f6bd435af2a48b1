package fits

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
)

func (f *file) says(keyword, value string) bool { return strings.EqualFold(f.text(keyword), value) }

func (f *file) holdsMaps() bool {
	return f.says("PIXTYPE", "HEALPIX") || f.text("ORDERING") != "" || f.text("NSIDE") != ""
}

// describeMaps gives each column as a variable. Those of a second table are named after its number.
func (f *file) describeMaps(unit int32, system string) error {
	var count int32
	f.columns(f.handle, &count, &f.status)
	group := ""
	if f.mapTables > 0 {
		group = fmt.Sprint("hdu", unit-1, "/")
	}
	f.mapTables++
	shared, nside := f.cards(), f.nside()
	pixels := 12 * nside * nside
	maps.Copy(shared, stored.Texts(
		"grid_mapping", f.addMapping(group, nside),
		"missing_value", strings.Replace(f.text("BAD_DATA"), "D", "E", 1),
		stored.PolarizationConvention, strings.ToUpper(cmp.Or(f.text("POLCCONV"), f.text("POL_CONV"))),
		stored.SkyFrame, frameOf(system),
	))
	listsPixels := f.says("INDXSCHM", "EXPLICIT") || f.says("OBJECT", "PARTIAL")
	var index *column
	for number := int32(1); number <= count; number++ {
		c, err := f.columnAt(unit, number)
		if err != nil {
			return err
		}
		if !c.numeric() {
			continue
		}
		name := cmp.Or(f.text(fmt.Sprint("TTYPE", number)), fmt.Sprint("column", number))
		if number == 1 && (listsPixels || strings.EqualFold(name, "PIXEL")) {
			index = &c
			continue
		}
		v := f.variable(group+name, c)
		maps.Copy(v.Attributes, shared)
		if index != nil {
			v.Axes[0].Len, v.Read = pixels, scattered(*index, c, pixels)
		}
		if v.Text("grid_mapping") == "" && pixels != 0 && v.Axes[0].Len != pixels {
			return fmt.Errorf("%q has %d values, but an NSIDE of %d has %d pixels", name, c.count, nside, pixels)
		}
		f.Variables = append(f.Variables, v)
	}
	if index != nil && pixels == 0 {
		return errors.New("the pixels are listed by their numbers, and the header has no NSIDE from 1 to 8192")
	}
	return f.failure()
}

// nside is 0 if the header does not tell.
func (f *file) nside() int {
	const finest = 8192
	nside, err := strconv.Atoi(f.text("NSIDE"))
	if err != nil || nside < 0 || nside > finest {
		return 0
	}
	return nside
}

// addMapping returns the name of a new variable with CF's mapping for HEALPix. Without an ORDERING there is none: like
// any bare map, the columns are then in ring order unless the user says otherwise.
func (f *file) addMapping(group string, nside int) string {
	order := strings.ToLower(f.text("ORDERING"))
	if order == "" {
		return ""
	}
	attributes := stored.Texts("grid_mapping_name", "healpix", "healpix_order", order)
	if nside > 0 {
		attributes["healpix_nside"] = stored.Attribute{Numbers: []float64{float64(nside)}, Type: stored.Int32}
	}
	f.Texts = append(f.Texts, &stored.Variable{Name: group + "crs", Attributes: attributes})
	return group + "crs"
}

func (f *file) variable(name string, c column) *stored.Variable {
	return &stored.Variable{
		Name:       name,
		Type:       columnTypes[c.code],
		Axes:       []stored.Axis{{Name: "cell", ID: int(c.unit), Len: int(min(c.count, math.MaxInt32))}},
		Attributes: stored.Texts("units", f.text(fmt.Sprint("TUNIT", c.number))),
		Read: func(dst []float64, first int64) error {
			return library.OnThread(func() error { return c.read(dst, first) })
		},
	}
}

// scattered reads a column whose pixels are listed by another. Those that are not listed are missing.
func scattered(index, values column, pixels int) func(dst []float64, first int64) error {
	return func(dst []float64, first int64) error {
		if index.count != values.count {
			return fmt.Errorf("there are %d pixel numbers for %d values", index.count, values.count)
		}
		numbers := make([]float64, index.count)
		listed := make([]float64, index.count)
		seen := make([]bool, pixels)
		if err := library.OnThread(func() error {
			return cmp.Or(index.read(numbers, 0), values.read(listed, 0))
		}); err != nil {
			return err
		}
		for i := range dst {
			dst[i] = math.NaN()
		}
		for i, number := range numbers {
			if !(number >= 0 && number < float64(pixels)) || number != math.Trunc(number) || seen[int(number)] {
				return fmt.Errorf("the pixels must be from 0 to %d, and each listed once, but number %d is %v",
					pixels-1, i, number)
			}
			seen[int(number)] = true
			if at := int64(number) - first; at >= 0 && at < int64(len(dst)) {
				dst[at] = listed[i]
			}
		}
		return nil
	}
}
