package table

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A mark is a set of the characters that can stand before decimals.
type mark uint8

const (
	point mark = 1 << iota
	comma
)

// A number is a parsed cell.
type number struct {
	value float64
	// decimal is the decimal mark that the cell proves.
	decimal mark
	// doubtful is the mark in a cell like 1,234. The value takes it as decimal, and is 1000 times more if it is not.
	doubtful mark
}

var missingWords = []string{
	"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "missing", "-", "--", "—", "?",
}

func isMissing(cell string) bool { return slices.Contains(missingWords, strings.ToLower(cell)) }

var (
	spellings = strings.NewReplacer("−", "-", "–", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", " ", "'", " ",
		"D", "e", "d", "e")
	// The groups are the sign, the whole part, the decimal mark, the decimals and the exponent.
	grouped = regexp.MustCompile(`^([-+]?)([1-9]\d{0,2}(?:(?: \d{3})+|(?:,\d{2,3})*,\d{3}|(?:\.\d{3})+))` +
		`(?:([.,])(\d*))?([eE][-+]?\d+)?$`)
)

func parseNumber(cell string) (number, bool) {
	if n, ok := parsePlain(cell); ok {
		return n, true
	}
	cell = strings.TrimPrefix(cell, "'") // a spreadsheet's mark for text
	if quoted, found := strings.CutPrefix(cell, `="`); found {
		cell = strings.TrimSuffix(quoted, `"`)
	}
	cell = strings.TrimSpace(spellings.Replace(cell))
	if inner, found := strings.CutPrefix(cell, "("); found && strings.HasSuffix(inner, ")") {
		cell = "-" + strings.TrimSuffix(inner, ")")
	} else if size, found := strings.CutSuffix(cell, "-"); found {
		cell = "-" + size
	}
	if n, ok := parsePlain(cell); ok {
		return n, true
	}
	return parseGrouped(cell)
}

// parsePlain reads a number with one mark at most.
func parsePlain(cell string) (number, bool) {
	if strings.Trim(cell, "0123456789+-.,eE") != "" {
		return number{}, false
	}
	value, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	n, at := number{value: value}, strings.IndexAny(cell, ".,")
	if err != nil || at < 0 {
		return n, err == nil
	}
	whole, decimals := strings.TrimLeft(cell[:at], "+-"), cell[at+1:]
	if len(whole) >= 1 && len(whole) <= 3 && whole[0] != '0' && len(decimals) == 3 &&
		!strings.ContainsAny(decimals, "eE") {
		n.doubtful = markOf(cell[at:])
	} else {
		n.decimal = markOf(cell[at:])
	}
	return n, true
}

func markOf(text string) mark {
	switch {
	case strings.Contains(text, ","):
		return comma
	case strings.Contains(text, "."):
		return point
	}
	return 0
}

// parseGrouped reads a number whose thousands are set apart.
func parseGrouped(cell string) (number, bool) {
	parts := grouped.FindStringSubmatch(cell)
	if parts == nil {
		return number{}, false
	}
	grouping, decimal := markOf(parts[2]), markOf(parts[3])
	if grouping&decimal != 0 {
		return number{}, false
	}
	if grouping != 0 {
		decimal = (point | comma) &^ grouping
	}
	whole := strings.NewReplacer(" ", "", ",", "", ".", "").Replace(parts[2])
	value, err := strconv.ParseFloat(parts[1]+whole+"."+parts[4]+parts[5], 64)
	return number{value: value, decimal: decimal}, err == nil
}

// An angle has degrees, perhaps minutes and seconds, and perhaps a hemisphere before or after them.
var angle = regexp.MustCompile(`^([NSEW]?) ?([-+−]?[\d.,]+)` +
	`(?:[°º:] ?(?:([\d.,]+)[:'′]? ?(?:([\d.,]+)["″]?)?)?)? ?([NSEW]?)$`)

// parseAngle also reads 12.5°S, W 30 and 12:30:00S.
func parseAngle(cell string) (number, bool) {
	if n, ok := parseNumber(cell); ok {
		return n, true
	}
	parts := angle.FindStringSubmatch(strings.ToUpper(cell))
	if parts == nil || len(parts[1]+parts[5]) > 1 {
		return number{}, false
	}
	n, ok := parseNumber(parts[2])
	for i, part := range parts[3:5] {
		if part != "" {
			fraction, valid := parseNumber(part)
			n.value += math.Copysign(fraction.value, n.value) / math.Pow(60, float64(i+1))
			ok = ok && valid
		}
	}
	if strings.ContainsAny(parts[1]+parts[5], "SW") {
		n.value = -math.Abs(n.value)
	}
	return n, ok
}
