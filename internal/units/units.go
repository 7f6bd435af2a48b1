// Package units tells whether two labels name the same unit, as "m s**-1" and "m/s" do. It reads the grammar of
// UDUNITS, which CF uses, and the looser spellings of GRIB and of older files. It converts nothing.
package units

import (
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Same reports whether two labels are known to name one unit. A word that is not known is a unit of its own.
func Same(a, b string) bool {
	const rounding = 1e-9
	if a == b {
		return true
	}
	first, firstRead := parse(a)
	second, secondRead := parse(b)
	if !firstRead || !secondRead {
		return strings.EqualFold(strings.Join(strings.Fields(a), " "), strings.Join(strings.Fields(b), " "))
	}
	return maps.Equal(first.powers, second.powers) && math.Abs(first.factor/second.factor-1) < rounding
}

// A unit is a factor times powers of base units.
type unit struct {
	factor float64
	powers map[string]int
}

func number(factor float64) unit { return unit{factor, map[string]int{}} }

func base(name string) unit { return unit{1, map[string]int{name: 1}} }

func (u unit) times(other unit, power int) unit {
	product := unit{u.factor * math.Pow(other.factor, float64(power)), maps.Clone(u.powers)}
	for name, own := range other.powers {
		product.powers[name] += own * power
		if product.powers[name] == 0 {
			delete(product.powers, name)
		}
	}
	return product
}

var (
	superscripts = strings.NewReplacer(
		"⁻", "-", "⁰", "0", "¹", "1", "²", "2", "³", "3", "⁴", "4", "⁵", "5", "⁶", "6", "−", "-", "{", "", "}", "",
		"[", "(", "]", ")", "µ", "u", "μ", "u", "℃", "degC", "(0 - 1)", "1", "(0-1)", "1", "0-1", "1")
	// degrees joins the word for a degree to the letter or the name of its scale.
	degrees = regexp.MustCompile(`(?i)(?:°|\bdeg(?:rees?|\.)?)[ _]?(c|k|f)(?:elsius|entigrade|elvin|ahrenheit)?\b`)

	separator = regexp.MustCompile(`^(?i)[\s.*·×]*(/|per\s)?\s*`)
	numeral   = regexp.MustCompile(`^\d+(?:\.\d*)?(?:[eE][-+]?\d+)?`)
	word      = regexp.MustCompile(`^[\pL_%°]+`)
	exponent  = regexp.MustCompile(`^\s*(?:\^|\*\*)\s*\(([-+]?\d{1,2})\)|^(?:\s*(?:\^|\*\*)\s*)?([-+]?\d{1,2})`)
)

func parse(label string) (u unit, ok bool) {
	const longest = 200
	if len(label) > longest {
		return u, false
	}
	p := parser{rest: degrees.ReplaceAllString(superscripts.Replace(strings.TrimSpace(label)), "deg$1")}
	u, ok = p.product()
	return u, ok && p.rest == ""
}

type parser struct{ rest string }

// take consumes a match, and returns it with its groups. It returns nil if there is none.
func (p *parser) take(pattern *regexp.Regexp) []string {
	match := pattern.FindStringSubmatch(p.rest)
	if match != nil {
		p.rest = p.rest[len(match[0]):]
	}
	return match
}

// product reads up to the end or a closing bracket. A division holds for the next term alone, as in kg/m2/s.
func (p *parser) product() (unit, bool) {
	product := number(1)
	for {
		divides := p.take(separator)[1] != ""
		if p.rest == "" || p.rest[0] == ')' {
			return product, !divides
		}
		term, ok := p.term()
		if !ok {
			return product, false
		}
		power := 1
		if match := p.take(exponent); match != nil {
			power, _ = strconv.Atoi(match[1] + match[2]) // the pattern has only digits
		}
		if divides {
			power = -power
		}
		product = product.times(term, power)
	}
}

func (p *parser) term() (unit, bool) {
	if match := p.take(numeral); match != nil {
		factor, err := strconv.ParseFloat(match[0], 64)
		return number(factor), err == nil && factor > 0
	}
	if match := p.take(word); match != nil {
		return named(match[0]), true
	}
	var opened, closed bool
	p.rest, opened = strings.CutPrefix(p.rest, "(")
	if !opened {
		return unit{}, false
	}
	inner, ok := p.product()
	p.rest, closed = strings.CutPrefix(p.rest, ")")
	return inner, ok && closed
}
