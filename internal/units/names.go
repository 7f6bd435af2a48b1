package units

import "strings"

// symbols keep their case, since mPa is not MPa. names are in lower case, and may be plural.
var symbols, names = vocabulary()

func vocabulary() (symbols, names map[string]unit) {
	symbols, names = map[string]unit{}, map[string]unit{}
	define := func(u unit, ownSymbols, ownNames string) unit {
		for symbol := range strings.FieldsSeq(ownSymbols) {
			symbols[symbol] = u
		}
		for name := range strings.FieldsSeq(strings.ToLower(ownSymbols) + " " + ownNames) {
			names[name] = u
		}
		return u
	}
	scaled := func(factor float64, u unit) unit { return number(factor).times(u, 1) }

	metre := define(base("m"), "m", "metre meter gpm")
	second := define(base("s"), "s", "sec second")
	kilogram := scaled(1000, define(base("g"), "g", "gram gramme"))
	define(base("K"), "K", "kelvin degk")
	define(base("degC"), "C", "celsius centigrade degc")
	define(base("degF"), "F", "fahrenheit degf")
	define(base("mol"), "mol", "mole")
	define(base("degree"), "°", "degree deg")
	define(scaled(60, second), "min", "minute")
	hour := define(scaled(3600, second), "h", "hr hour")
	define(scaled(24, hour), "d", "day")
	define(scaled(1852, metre).times(hour, -1), "kt kn", "knot")
	define(number(1).times(second, -1), "Hz", "hertz")
	newton := define(kilogram.times(metre, 1).times(second, -2), "N", "newton")
	pascal := define(newton.times(metre, -2), "Pa", "pascal")
	define(scaled(1e5, pascal), "bar", "")
	define(scaled(100, pascal), "mb", "")
	joule := define(newton.times(metre, 1), "J", "joule")
	define(joule.times(second, -1), "W", "watt")
	define(number(1), "", "fraction dimensionless unitless none numeric proportion")
	define(number(0.01), "%", "percent")
	define(number(1e-6), "", "ppm ppmv")
	define(number(1e-9), "", "ppb ppbv")
	return symbols, names
}

var prefixes = []struct {
	symbol, name string
	factor       float64
}{
	{"G", "giga", 1e9}, {"M", "mega", 1e6}, {"k", "kilo", 1e3}, {"h", "hecto", 1e2}, {"d", "deci", 1e-1},
	{"c", "centi", 1e-2}, {"m", "milli", 1e-3}, {"u", "micro", 1e-6}, {"n", "nano", 1e-9},
}

// named takes a word as it is written if it can, and otherwise in lower case, since older files have only capitals.
func named(word string) unit {
	// A sky map's unit may have a qualifier, as uK_CMB has, which is part of the unit.
	if head, qualifier, found := strings.Cut(word, "_"); found && head != "" && qualifier != "" {
		return named(head).times(base("_"+strings.ToLower(qualifier)), 1)
	}
	if u, found := prefixed(word, symbols); found {
		return u
	}
	lower := strings.ToLower(word)
	if u, found := prefixed(lower, names); found {
		return u
	}
	if u, found := prefixed(strings.TrimSuffix(lower, "s"), names); found {
		return u
	}
	return base(strings.TrimSuffix(lower, "s"))
}

func prefixed(word string, known map[string]unit) (unit, bool) {
	if u, found := known[word]; found {
		return u, true
	}
	for _, prefix := range prefixes {
		for _, spelling := range []string{prefix.name, prefix.symbol} {
			rest, starts := strings.CutPrefix(word, spelling)
			if u, found := known[rest]; starts && found {
				return number(prefix.factor).times(u, 1), true
			}
		}
	}
	return unit{}, false
}
