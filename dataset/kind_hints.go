package dataset

import (
	"path"
	"regexp"
	"strings"
)

// hints are what a scalar's name and attributes suggest. They count only as far as its values bear them out.
type hints struct {
	// class says that it is named as classes are, and flags has the values that CF's flag_values list.
	class bool
	flags []float64
	// amount says that it is named as something that is measured or counted.
	amount   bool
	unitless bool
	// fraction says that it is a part of a whole, and percent that it is given in hundredths.
	fraction, percent bool
}

// wordsIn matches any of the alternatives between the separators of a name, in any case.
func wordsIn(alternatives string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|[^a-z])(?:` + alternatives + `)(?:$|[^a-z])`)
}

// The short names are those of GRIB, CMIP and WRF.
var (
	noUnits = regexp.MustCompile(`(?i)^(?:|1|-|~|none|n/?a|unknown|unitless|dimensionless|` +
		`numeric|\(0 ?- ?1\)|proportion)$`)
	classUnits = wordsIn(`code ?table|categor(?:y|ical)|class(?:es)?|flags?|boolean`)
	classNames = wordsIn(`[a-z]*mask|class(?:es|ification)?|types?|categor(?:y|ies|ical)|labels?|flags?|` +
		`regions?|basins?|biomes?|land_?use|land_?cover|lccs|id|lsm|` +
		`slt|tvl|tvh|ptype|vgtyp|sotyp|ivgtyp|isltyp|lu_index`)
	countNames    = wordsIn(`counts?|number|num|n?obs|days|frequency|n?hits`)
	amountNames   = wordsIn(`rain[a-z]*|precip[a-z]*|tp|pr|snow[a-z]*|temp[a-z]*|height|depth|elevation|speed|anomaly`)
	percentUnits  = regexp.MustCompile(`(?i)^(?:%|percent(?:age)?)$`)
	fractionUnits = regexp.MustCompile(`(?i)^(?:\(?0 ?- ?1\)?|fraction|proportion)$`)
	fractionNames = wordsIn(`[a-z]*frac(?:tion)?|albedo|probability|cloud[ _]?cover|ice[ _]?(?:cover|conc[a-z]*)|` +
		`relative[ _]humidity|[tlmh]?cc|tcdc|clt|ci|sic|siconc|icec|aice|sftlf|fal|cvl|cvh`)
)

func hintsOf(f *Fields) hints {
	units, standardName := f.Units(), f.Attribute("standard_name")
	names := strings.Join([]string{path.Base(f.Name()), standardName, f.Attribute("long_name")}, ", ")
	h := hints{
		flags:    f.Numbers("flag_values"),
		unitless: noUnits.MatchString(units),
		percent:  percentUnits.MatchString(units),
	}
	h.fraction = fractionUnits.MatchString(units) || h.unitless && fractionNames.MatchString(names)
	counted := countNames.MatchString(names)
	h.amount = counted || h.fraction || standardName != "" || amountNames.MatchString(names)
	namedAsClass := classNames.MatchString(names) && !counted
	declared := f.Numbers("flag_masks") != nil || h.flags == nil && f.Attribute("flag_meanings") != ""
	h.class = declared || classUnits.MatchString(units) || h.unitless && namedAsClass
	return h
}
