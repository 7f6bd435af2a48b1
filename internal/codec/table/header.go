package table

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// A header is what the opening rows say about the rest.
type header struct {
	names     []string
	firstLine int // of the data
	// angles are two columns that hold a number in every row of data: the coordinates, if the names tell them.
	angles [2]int
	named  bool
}

func roleOf(name string) stored.Role {
	return cmp.Or(stored.RoleOfName(name), stored.RoleOfUnits(name))
}

// headerOf reads a row as names, of which one must be a latitude and one a longitude.
func headerOf(r row, role func(string) stored.Role) (header, bool) {
	lat := slices.IndexFunc(r.cells, func(name string) bool {
		return role(name) == stored.Latitude || role(name) == stored.Colatitude
	})
	lon := slices.IndexFunc(r.cells, func(name string) bool { return role(name) == stored.Longitude })
	return header{names: r.cells, angles: [2]int{lat, lon}, named: true}, lat >= 0 && lon >= 0
}

var summaryLabel = regexp.MustCompile(`(?i)^(?:grand |sub)?(?:totals?|sum|mean|average)\b`)

func (r row) isSummary() bool {
	first := r.cells[0]
	return first != "" && first[0] > '9' && summaryLabel.MatchString(first)
}

// anglesIn counts a row's coordinates. A row of data has two.
func (h header) anglesIn(r row) (count int) {
	if r.comment || r.isSummary() {
		return 0
	}
	for _, i := range h.angles {
		if _, ok := parseAngle(r.cell(i)); ok {
			count++
		}
	}
	return count
}

// findHeader takes the last row that names the coordinates before their numbers begin.
// Without one, the data begins at the first row of numbers that the next resembles.
func findHeader(opening []row, delimiter rune) (header, bool) {
	for _, role := range []func(string) stored.Role{stored.RoleOfName, roleOf} {
		var h header
		var prose bool
		for _, r := range opening {
			if next, ok := headerOf(r, role); ok {
				h, prose = next, r.comment || delimiter == blanks
			} else if h.named && (h.anglesIn(r) == 2 && !prose || h.anglesIn(r) > 0 && len(r.cells) == len(h.names)) {
				h.firstLine = r.line
				return h, true
			}
		}
	}
	return unnamedHeader(opening)
}

func unnamedHeader(opening []row) (header, bool) {
	for i, r := range opening {
		numeric := r.numericColumns()
		if r.comment || len(numeric) < 2 {
			continue
		}
		words := slices.DeleteFunc(slices.Clone(r.cells), isMissing)
		next := opening[min(i+1, len(opening)-1)]
		if len(words) > len(numeric) && !slices.Equal(numeric, next.numericColumns()) {
			continue
		}
		h := header{firstLine: r.line, angles: [2]int(numeric)}
		if i > 0 && len(opening[i-1].cells) == len(r.cells) {
			h.names = opening[i-1].cells
		}
		return h, true
	}
	return header{}, false
}
