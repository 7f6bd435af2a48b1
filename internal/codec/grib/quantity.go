package grib

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A quantity is all that a message says of its field, but for its place. Messages that differ in any of it
// are different variables.
type quantity struct {
	name, units string
	// levelType is ecCodes's name, which many types lack. surfaces has the numbers of the types that it does not tell.
	levelType, surfaces string
	// inPascals says that the levels of its places are pressures.
	inPascals bool
	stepType  string
	// details has the keys that only some templates have, such as a percentile or the species of an aerosol.
	details string
	grid    *grid
}

// details are the keys that tell fields of one parameter apart, each with the word that it has in a name.
var details = [][2]string{
	{"derivedForecast", "derived"}, {"percentileValue", "percentile"}, {"quantileValue", "quantile"},
	{"probabilityType", "probability"}, {"lowerLimit", "from"}, {"upperLimit", "to"}, {"clusterNumber", "cluster"},
	{"constituentType", "constituent"}, {"aerosolType", "aerosol"}, {"modeNumber", "mode"},
	{"scaledValueOfFirstSize", "size"}, {"scaledValueOfSecondSize", "size"}, {"scaleFactorOfFirstSize", "e"},
	{"scaledValueOfFirstWavelength", "wavelength"}, {"scaledValueOfCentralWaveNumber", "wavenumber"},
	{"tileIndex", "tile"}, {"attributeOfTile", "attribute"},
	{"directionNumber", "direction"}, {"waveDirectionNumber", "direction"},
	{"frequencyNumber", "frequency"}, {"waveFrequencyNumber", "frequency"},
}

// noSurface is the type of a second surface that a field does not have.
const noSurface = 255

func quantityOf(m message, g *grid) quantity {
	q := quantity{
		name: nameOf(m), units: m.text("units"), levelType: m.text("typeOfLevel"), stepType: m.text("stepType"),
		grid: g,
	}
	first, second := m.surfaceTypes()
	q.inPascals = first == isobaric
	if q.levelType == "" {
		q.surfaces = fmt.Sprint("level", first)
	}
	if second != noSurface && (second != first || q.levelType == "") {
		q.surfaces += fmt.Sprint("to", second)
	}
	for _, detail := range details {
		// A key that is left out has all its bits set.
		if value, found := m.lookUp(detail[0]); found && value > -1e99 && value != 1<<31-1 {
			q.details += "_" + detail[1] + strconv.FormatFloat(value, 'g', 7, 64)
		}
	}
	// In edition 1, only ECMWF's own section tells the mean of an ensemble from its spread.
	if kind := m.text("marsType"); m.number("edition") == 1 && (kind == "em" || kind == "es") {
		q.details += "_" + kind
	}
	if q.stepType == "" && m.defines("typeOfStatisticalProcessing") {
		q.details += fmt.Sprint("_statistic", m.number("typeOfStatisticalProcessing"))
	}
	return q
}

func (m message) surfaceTypes() (first, second int64) {
	if m.number("edition") == 1 {
		return m.code("indicatorOfTypeOfLevel"), noSurface
	}
	if !m.defines("typeOfSecondFixedSurface") {
		return m.code("typeOfFirstFixedSurface"), noSurface
	}
	return m.code("typeOfFirstFixedSurface"), m.code("typeOfSecondFixedSurface")
}

func nameOf(m message) string {
	if name := m.text("shortName"); name != "" && name != "~" {
		return name
	}
	if m.number("edition") == 1 {
		return fmt.Sprint("parameter_", m.number("table2Version"), "_", m.number("indicatorOfParameter"))
	}
	return fmt.Sprint("parameter_", m.number("discipline"), "_", m.number("parameterCategory"), "_",
		m.number("parameterNumber"))
}

// cellMethods has CF's words for ecCodes's types of step.
var cellMethods = map[string]string{
	"instant": "point", "accum": "sum", "avg": "mean", "max": "maximum", "min": "minimum",
	"sd": "standard_deviation", "rms": "root_mean_square",
}

func attributesOf(m message, q quantity) map[string]stored.Attribute {
	standardName := m.text("cfName")
	attributes := stored.Texts("units", q.units, "long_name", m.text("name"), "GRIB_stepType", q.stepType)
	if method := cellMethods[q.stepType]; method != "" {
		attributes["cell_methods"] = stored.Attribute{Text: "time: " + method}
	}
	if q.grid.mapping != nil {
		attributes[stored.RelativeToGrid] = stored.Attribute{
			Numbers: []float64{m.number("uvRelativeToGrid")}, Type: stored.Int32,
		}
		if m.has("uvRelativeToGrid") {
			onGrid := strings.NewReplacer("eastward_", "grid_eastward_", "northward_", "grid_northward_")
			standardName = onGrid.Replace(standardName)
		}
	}
	maps.Copy(attributes, stored.Texts("standard_name", standardName))
	return attributes
}

// bySpan splits sums and means by the length of time that they are over, so that buckets of 3 hours and of 6 are
// two variables. Running totals, which all begin at their forecast's start, are one.
func (s *series) bySpan() (split []*series) {
	isBucket := map[string]bool{}
	for _, f := range s.fields {
		if f.hasInterval() && f.from != f.start {
			isBucket[f.span()] = true
		}
	}
	hasTotals := slices.ContainsFunc(s.fields, func(f field) bool { return f.hasInterval() && !isBucket[f.span()] })
	if len(isBucket) == 0 || len(isBucket) == 1 && !hasTotals {
		return []*series{s}
	}
	known := map[string]*series{}
	add := func(span string, f field) {
		if known[span] == nil {
			known[span] = &series{quantity: s.quantity, span: span, attributes: maps.Clone(s.attributes)}
			split = append(split, known[span])
		}
		known[span].fields = append(known[span].fields, f)
	}
	for _, f := range s.fields {
		if isBucket[f.span()] {
			add(f.span(), f)
		}
		if f.from == f.start && hasTotals || !f.hasInterval() {
			add("total", f)
		}
	}
	return split
}

// span names the length of a field's interval, in months if it is about whole ones.
func (p place) span() string {
	const daysPerMonth, slack = 30.44, 3
	length := time.Duration(p.valid-p.from) * time.Second
	days := length.Hours() / 24
	switch months := math.Round(days / daysPerMonth); {
	case months > 0 && math.Abs(days-months*daysPerMonth) < slack:
		return fmt.Sprint(months, "mon")
	case length%time.Hour == 0:
		return fmt.Sprint(int64(length.Hours()), "h")
	default:
		return fmt.Sprint(int64(length.Minutes()), "min")
	}
}

// namesOf adds to each quantity's name what tells it from its namesakes.
func namesOf(all []*series) []string {
	names := make([]string, len(all))
	for i, s := range all {
		names[i] = s.name
	}
	// Trained models know variables by their names, so these three come first and always in this way.
	names = extended(names, all,
		func(s *series) string { return s.levelType },
		func(s *series) string { return s.stepType },
		func(s *series) string { return path.Dir(s.grid.group) })
	names = extended(names, all, func(s *series) string { return s.surfaces })
	names = extended(names, all, func(s *series) string { return strings.TrimPrefix(s.details, "_") })
	names = extended(names, all, func(s *series) string {
		return strings.Join(strings.FieldsFunc(s.units, isNoLetter), "")
	})
	return extended(names, all, func(s *series) string { return s.span })
}

func isNoLetter(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// extended adds each of some details to the names of those that have one name and differ in it.
func extended(names []string, all []*series, details ...func(*series) string) []string {
	longer := slices.Clone(names)
	for _, detail := range details {
		first, differs := map[string]*series{}, map[string]bool{}
		for i, name := range names {
			first[name] = cmp.Or(first[name], all[i])
			differs[name] = differs[name] || detail(all[i]) != detail(first[name])
		}
		for i, name := range names {
			switch {
			case !differs[name]:
			case len(details) > 1:
				longer[i] += "_" + detail(all[i])
			case detail(all[i]) != "":
				longer[i] = strings.TrimSuffix(longer[i], "_") + "_" + detail(all[i])
			}
		}
	}
	return longer
}
