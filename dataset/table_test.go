package dataset_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/sphere"
)

// rowsOf formats latitude, longitude and 1000 times the known field.
func rowsOf(points [][2]float64, format string) (text string) {
	for _, p := range points {
		text += fmt.Sprintf(format+"\n", math.Round(p[0]*1e9)/1e9, p[1], 1000*known(p[0], p[1]))
	}
	return text
}

func tableOf(grid sphere.Grid, header, format string) string {
	return header + "\n" + rowsOf(pointsOf(grid), format)
}

func mesh(lats, lons []float64) (points [][2]float64) {
	for _, lat := range lats {
		for _, lon := range lons {
			points = append(points, [2]float64{lat, lon})
		}
	}
	return points
}

func steps(first, step float64, count int) (values []float64) {
	for i := range count {
		values = append(values, first+step*float64(i))
	}
	return values
}

func TestATableGivesTheSameFieldHoweverItWasSaved(t *testing.T) {
	grid := sphere.EquiangularCentres(8, 16)
	plain := tableOf(grid, "lat,lon,t", "%g,%g,%.4f")
	german := strings.NewReplacer(",", ";", ".", ",").Replace(plain)
	shuffled := pointsOf(grid)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	replace := func(text, pattern, with string) string {
		return regexp.MustCompile(pattern).ReplaceAllString(text, with)
	}
	for name, text := range map[string]string{
		"plain":               plain,
		"Excel":               "\ufeffsep=,\r\n" + strings.ReplaceAll(plain, "\n", ",,\r\n"),
		"UTF-16":              must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(plain, ",", "\t"))),
		"Windows-1252":        must(charmap.Windows1252.NewEncoder().String(tableOf(grid, "Latitude (°N),Longitude (°E),Température", "%g°,%g°,%.4f"))),
		"gzip":                string(compressed(t, []byte(plain))),
		"decimal commas":      german,
		"thousands points":    replace(german, `;(\d)(\d{3},)`, ";$1.$2"),
		"thousands commas":    replace(plain, `,(\d)(\d{3}\.\d+)`, `,"$1,$2"`),
		"title and total":     "Run 12, 2020, 3\n\n" + plain + ",,\nTotal,22,3\nSource: a model\n",
		"a quote left open":   "\"Run 12\n" + tableOf(grid, `"lat","lon","t"`, "%g,%g,%g"),
		"a quoted word":       "\"Relief\" of the earth\n\n" + plain + "\"Source: a model\n",
		"a quote in each row": tableOf(grid, "lat,lon,t,gauge", `%g,%g,%g,"a`),
		"units row":           strings.Replace(plain, "\n", "\ndegrees_north,degrees_east,K\n", 1),
		"pandas index":        tableOf(grid, `,value,lon,lat`, `7,%[3]g,%[2]g,%[1]g`),
		"quoted":              tableOf(grid, "\"Lat\n(deg)\",\"Lon\",\"t\",note", `"%g","%g","%g","a, b"`),
		"hemispheres":         replace(replace(plain, `(?m)^-([\d.]+)`, "${1}S"), `(?m)^([\d.]+),`, "${1} N,"),
		"typeset minus":       strings.ReplaceAll(plain, "-", "−"),
		"GMT":                 tableOf(grid, "# gmt grd2xyz lat lon grid\n> segment", "%[2]g\t%[1]g\t%[3]g"),
		"aligned columns":     rowsOf(pointsOf(grid), "%10.3f %10.3f  %14.7E"),
		"other names":         tableOf(grid, "Wert;Breite;Länge", "%[3]g;%[1]g;%[2]g"),
		"shuffled":            rowsOf(shuffled, "%g,%g,%g"),
		"both edges":          rowsOf(mesh(steps(-90, 30, 7), steps(-180, 30, 13)), "%[2]g %[1]g %[3]g"),
		"rounded":             tableOf(sphere.Gauss(40, 81), "lat,lon,t", "%.1f,%.0f,%g"),
		"lobatto":             tableOf(sphere.Lobatto(6, 7), "lat,lon,t", "%.3f,%.3f,%g"),
		"healpix":             tableOf(sphere.HEALPix(2), "lat,lon,t", "%.2f,%.2f,%g"),
		"polar caps":          strings.NewReplacer("\n90,", "\n82.5,", "\n-90,", "\n-82.5,").Replace(tableOf(sphere.EquiangularPoles(7, 8), "lat,lon,t", "%g,%g,%g")),
	} {
		_, coeffs, err := analyze(saved(t, []byte(text)), dataset.Options{})
		if assert.NoError(t, err, name) {
			assert.Less(t, testkit.Distance(knownCoefficients(1, 1000), coeffs), 1e-7, name)
		}
	}
}

func TestALongTableHoldsAFieldForEachTime(t *testing.T) {
	text := "lat,lon,time,u,v\n"
	for _, p := range pointsOf(band.Grid()) {
		for k, month := range []string{"2020-12", "2021-01"} {
			text += fmt.Sprintf("%g,%g,%s,0,%g\n", p[0], p[1], month, float64(k+1)*known(p[0], p[1]))
		}
	}
	_, _, err := analyze(saved(t, []byte(text)), dataset.Options{})
	require.ErrorIs(t, err, dataset.ErrWhichVariable)
	require.ErrorContains(t, err, `"u", "v"`)
	_, coeffs, err := analyze(saved(t, []byte(text)), dataset.Options{Variable: "V"})
	require.NoError(t, err)
	testkit.Close(t, knownCoefficients(2, 1), coeffs, 1e-13)
}

func TestDoubtfulTablesNameTheCause(t *testing.T) {
	const header, format = "lat,lon,t\n", "%g,%g,%.0f"
	lats, lons := steps(90, -30, 7), steps(0, 30, 12)
	whole := header + rowsOf(mesh(lats, lons), format)
	lines := strings.SplitAfter(whole, "\n")
	withLine := func(i int, line string) string {
		return strings.Join(slices.Replace(slices.Clone(lines), i, i+1, line), "")
	}
	thousands := regexp.MustCompile(`,(\d)(\d{3})\n`)
	for want, text := range map[string]string{
		"regional: its latitudes run only from -30° to 30°":    header + rowsOf(mesh(lats[2:5], lons), format),
		"regional: its longitudes have a gap of 90°":           header + rowsOf(mesh(lats, slices.Delete(slices.Clone(lons), 4, 6)), format),
		"regional: its only longitude":                         header + rowsOf(mesh(lats, lons[:1]), format),
		"irregular: the nearest kind is":                       header + rowsOf(mesh([]float64{90, 50, 30, 0, -30, -60, -90}, lons), format),
		"not symmetric about the equator":                      header + rowsOf(mesh(steps(80, -30, 6), lons), format),
		"irregular: its 4 longitudes":                          header + rowsOf(mesh(lats, []float64{0, 90, 200, 270}), format),
		"latitude of 120":                                      header + rowsOf(mesh(lons, lats), format),
		"3 of the 84 values on the":                            strings.Join(lines[:len(lines)-4], ""),
		"1 of the 84 values are missing":                       withLine(5, "90,120,NA\n"),
		`line 6 has "12 m" in column "t"`:                      withLine(5, "90,120,12 m\n"),
		"line 2 has no latitude and longitude":                 withLine(1, "9o,0,1\n"),
		"line 6 has 4 cells, but the header has 3":             withLine(5, "90,120,3,5\n"),
		"lines 2 and 86 give one point":                        whole + "90,0,1\n",
		`line 2 is ambiguous: column "t" could hold 6 or 6000`: thousands.ReplaceAllString(whole, ",\"$1,$2\"\n"),
		"line 2 is ambiguous":                                  strings.ReplaceAll(thousands.ReplaceAllString(whole, ",$1.$2\n"), ",", ";"),
	} {
		_, _, err := analyze(saved(t, []byte(text)), dataset.Options{})
		assert.ErrorContains(t, err, want)
	}
	_, _, err := analyze(saved(t, []byte(withLine(5, "90,120,-9999\n"))), dataset.Options{Missing: []float64{-9999}})
	require.ErrorIs(t, err, dataset.ErrMissingValues)
}

// datedTable has a field for each label, the kth of which is k times the known one. Its rows are shuffled.
func datedTable(header string, labels ...string) []byte {
	var lines []string
	for k, label := range labels {
		for _, p := range pointsOf(band.Grid()) {
			lines = append(lines, fmt.Sprintf("%s;%g;%g;%g\n", label, p[0], p[1], float64(k+1)*known(p[0], p[1])))
		}
	}
	rand.New(rand.NewPCG(2, 2)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	return []byte(header + ";lat;lon;t\n" + strings.Join(lines, ""))
}

func TestATablesDatesAreReadHoweverTheyAreWritten(t *testing.T) {
	for _, labels := range [][]string{
		{"time", "1999-12-31", "2000-01-02 06:00:00", "2000-02-01T00:00Z"},
		{"Date", "31/12/1999", "2/1/2000 6:00", "01/02/2000"},
		{"date", "12/31/99", "1/2/00 6:00 AM", "2/1/00"},
		{"Datum", "31.12.1999", "02.01.2000 06:00", "01.02.2000"},
		{"when", "31 Dec 1999", "Jan 2, 2000 06:00", "1-Feb-2000"},
		{"date", "19991231", "2000010206", "20000201"},
		{"date", "36525", "36527,25", "36557"},
		{"year;month;day;hour", "1999;12;31;0", "2000;1;2;6", "2000;2;1;0"},
		{"time;date", "00:00;1999-12-31", "6:00;2000-01-02", "00:00;2000-02-01"},
		{"year;timestamp", "1999;1999-12-31T01:00+01:00", "2000;2000-01-02T07:00+01:00", "2000;2000-01-31T19:00-05:00"},
	} {
		f, err := dataset.Open(saved(t, datedTable(labels[0], labels[1:]...)), dataset.Options{})
		require.NoError(t, err, labels)
		require.Len(t, f.Axes(), 1, labels)
		require.Equal(t, []string{"1999-12-31", "2000-01-02T06:00", "2000-02-01"}, labelsOf(f.Axes()[0]), labels)
		require.Equal(t, []float64{1, 2, 3}, multiplesIn(t, f))
	}
	doubtful := saved(t, datedTable("date", "01/02/2000", "02/01/2000"))
	_, err := dataset.Open(doubtful, dataset.Options{})
	require.ErrorIs(t, err, dataset.ErrWhichDateOrder)
	require.ErrorContains(t, err, "ambiguous")
	_, err = dataset.Open(saved(t, datedTable("month", "Jan-20", "Feb-20")), dataset.Options{})
	require.ErrorContains(t, err, "a day or a year")
	require.Equal(t, -1, must(dataset.Open(saved(t, datedTable("time", "Q1 2001", "Q2 2000")), dataset.Options{})).TimeAxis())
	require.Equal(t, []float64{1, 2}, multiplesIn(t, must(dataset.Open(saved(t, datedTable("time", "t9", "t10")), dataset.Options{}))))
	require.Equal(t, []float64{2, 1}, multiplesIn(t, must(dataset.Open(doubtful, dataset.Options{Dates: dataset.DayFirst}))))
	require.Equal(t, []float64{1, 2}, multiplesIn(t, must(dataset.Open(doubtful, dataset.Options{Dates: dataset.MonthFirst}))))
}

func TestATablesTimesAndLevelsAreSeparateAxes(t *testing.T) {
	for _, header := range []string{"level (hPa);time", "pressure [hPa];time"} {
		f := must(dataset.Open(saved(t, datedTable(header, "850;6", "1000;6", "850.0;12", "1000;12")), dataset.Options{}))
		require.Contains(t, f.String(), " 850, 1000 hPa")
		require.Equal(t, []any{[]int{2, 2}, 0, dataset.Level}, []any{f.Shape(), f.TimeAxis(), f.Axes()[1].Role})
		require.Equal(t, steps(1, 1, 4), multiplesIn(t, f))
	}
	ragged := must(dataset.Open(saved(t, datedTable("level;time", "850;6", "1000;6", "850;12")), dataset.Options{Select: map[string]string{"level": "850"}}))
	require.Equal(t, []float64{1, 3}, multiplesIn(t, ragged))
}

func TestLabelsAreReadInEveryEncoding(t *testing.T) {
	want := append(slices.Repeat([]string{"sea", "ice"}, 400), "névé", "névé")
	text := "kind\r\n" + strings.Join(want, "\r\n")
	for name, saved := range map[string]string{
		"UTF-8":             saved(t, []byte(text)),
		"Windows-1252":      saved(t, must(charmap.Windows1252.NewEncoder().Bytes([]byte(text)))),
		"UTF-16":            saved(t, must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(text)))),
		"old Mac line ends": saved(t, []byte(strings.ReplaceAll(text, "\n", ""))),
	} {
		assert.Equal(t, want, must(dataset.ReadLabels(saved, "", len(want))), name)
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		unmarked := must(unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().Bytes([]byte("kind\nлёд\n上\nμ")))
		_, err := dataset.ReadLabels(saved(t, unmarked), "", 3)
		assert.ErrorContains(t, err, "save it as UTF-8")
	}
}
