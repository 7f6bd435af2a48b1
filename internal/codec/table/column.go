package table

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A Column is named by the header, or else by its number from 1.
//
// Coordinates and labels repeat a few cells very often. Their columns keep each once, and a code for each row.
type Column struct {
	Name string
	Role stored.Role
	// Label marks a column that tells fields apart, such as a time or a level.
	Label bool
	// Codes, if there are any, has each row's place in Values and Texts. Otherwise Values has one for each row.
	Codes []int32
	Texts []string
	// Values has NaN for a cell that is no number.
	Values []float64
	// Numbers is how many of the Values are numbers.
	Numbers int
	// Err describes the first cell that is no number, or that could be two.
	Err error

	codeOf  map[string]int32
	decimal mark
	// doubts has, for each of the Values, the mark that may be decimal or not.
	// doubtLine has the first line with each mark.
	doubts    []mark
	doubtLine [comma + 1]int
}

// Place returns where a row's cell is in Values.
func (c *Column) Place(row int) int {
	if c.Codes == nil {
		return row
	}
	return int(c.Codes[row])
}

// Encoded returns the column with codes.
func (c *Column) Encoded() *Column {
	if c.Codes != nil {
		return c
	}
	coded := &Column{Name: c.Name, Role: c.Role, Err: c.Err, Codes: make([]int32, len(c.Values))}
	codeOf := map[uint64]int32{}
	for row, v := range c.Values {
		code, known := codeOf[math.Float64bits(v)]
		if !known {
			code = int32(len(codeOf))
			codeOf[math.Float64bits(v)] = int32(len(coded.Values))
			coded.Values = append(coded.Values, v)
			coded.Texts = append(coded.Texts, strconv.FormatFloat(v, 'f', -1, 64))
			if !math.IsNaN(v) {
				coded.Numbers++
			}
		}
		coded.Codes[row] = code
	}
	return coded
}

var labelName = regexp.MustCompile(`(?i)^(?:(?:valid_?|date)?time|timestamp|date|year|month|day|hour|step|` +
	`forecast_(?:period|reference_time)|lead_time|level|lev|plev|member)(?:[^a-z]|$)`)

func isDate(cell string) bool {
	_, isNumber := parseAngle(cell)
	return !isNumber && calendar.LooksLikeDate(cell, calendar.PartsOfDay)
}

func newColumn(i int, h header, firstCell string, rowsBefore, rowsExpected int) *Column {
	c := &Column{Name: strconv.Itoa(i + 1)}
	if i < len(h.names) {
		c.Name = h.names[i]
	}
	if h.named && slices.Contains(h.angles[:], i) {
		c.Role = roleOf(c.Name)
	} else {
		c.Label = labelName.MatchString(c.Name) && len(h.names) > 3 || rowsBefore == 0 && isDate(firstCell)
	}
	if c.Label || c.Role != stored.NoRole {
		c.codeOf, c.Codes = map[string]int32{}, make([]int32, 0, rowsExpected)
	} else {
		c.Values = make([]float64, 0, rowsExpected)
		c.doubts = make([]mark, 0, rowsExpected)
	}
	for range rowsBefore {
		c.add("", 0, false)
	}
	return c
}

func (c *Column) add(cell string, line int, angle bool) {
	if c.codeOf != nil {
		code, known := c.codeOf[cell]
		if !known {
			code, cell = int32(len(c.Texts)), strings.Clone(cell)
			c.codeOf[cell], c.Texts = code, append(c.Texts, cell)
		}
		c.Codes = append(c.Codes, code)
		if known {
			return
		}
	}
	parse := parseNumber
	if angle {
		parse = parseAngle
	}
	n, ok := parse(cell)
	if ok {
		c.Numbers++
	} else {
		n = number{value: math.NaN()}
	}
	if !ok && c.Err == nil && !isMissing(cell) {
		c.Err = fmt.Errorf("line %d has %.40q in column %.40q, which is not a finite number", line, cell, c.Name)
	}
	if c.doubtLine[n.doubtful] == 0 {
		c.doubtLine[n.doubtful] = line
	}
	c.Values = append(c.Values, n.value)
	c.doubts = append(c.doubts, n.doubtful)
	c.decimal |= n.decimal
}

// settleMarks decides cells like 1,234 by the other cells of their column, or else by the mark of the coordinates.
func (c *Column) settleMarks(elsewhere mark, delimiter rune) {
	decimal := c.decimal
	if decimal == 0 {
		decimal = elsewhere
	}
	// Three decimals throughout are a common format. Semicolons hint at a country that groups with points, though.
	if decimal == 0 && delimiter != ';' && c.Numbers == c.count(point) {
		decimal = point
	}
	for i, m := range c.doubts {
		switch {
		case m == 0 || decimal == m:
		case decimal == (point|comma)&^m:
			c.Values[i] = math.Round(1000 * c.Values[i])
		case c.Err == nil:
			c.Err = fmt.Errorf("line %d is ambiguous: column %.40q could hold %v or %.0f, "+
				"so save it without thousands separators, or with another number of decimals than three",
				c.doubtLine[m], c.Name, c.Values[i], 1000*c.Values[i])
		}
	}
	c.doubts = nil
}

func (c *Column) count(doubt mark) (n int) {
	for _, m := range c.doubts {
		if m == doubt {
			n++
		}
	}
	return n
}
