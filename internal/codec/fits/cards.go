package fits

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/library"
)

// The cards that describe the sky, such as FREQ, become attributes: the file's if they are in the primary
// header, and otherwise those of the table's variables. Writing turns such attributes back into cards.

func frameOf(system string) string {
	system = strings.ToLower(system)
	switch system {
	case "g", "gal", "galactic":
		return "galactic"
	case "c", "q", "cel", "celestial", "equ", "equatorial", "icrs", "fk5", "j2000":
		return "equatorial"
	case "e", "ecl", "ecliptic":
		return "ecliptic"
	case "unknown", "undef", "none":
		return ""
	}
	return system
}

// systemOf returns the COORDSYS of a table of the variables.
func systemOf(globals map[string]stored.Attribute, variables []*stored.Variable) (string, error) {
	frame := ""
	for _, v := range variables {
		own := frameOf(v.Text(stored.SkyFrame))
		if own != "" && frame != "" && own != frame {
			return "", fmt.Errorf("a FITS table has one frame, but the maps are %s and %s", frame, own)
		}
		frame = cmp.Or(frame, own)
	}
	frame = cmp.Or(frame, frameOf(globals["COORDSYS"].Text))
	letters := map[string]string{"galactic": "G", "equatorial": "C", "ecliptic": "E"}
	return cmp.Or(letters[frame], strings.ToUpper(frame)), nil
}

var (
	keyword = regexp.MustCompile(`^[A-Z0-9][A-Z0-9_ -]*$`)
	// ofStorage matches the keywords that describe one file and its pixels, or that have an attribute of their own.
	ofStorage = regexp.MustCompile(`^(?:SIMPLE|BITPIX|NAXIS\d*|EXTEND|NEXTEND|XTENSION|[PG]COUNT|` +
		`EXT(?:NAME|VER|LEVEL)|END|TFIELDS|THEAP|` +
		`T(?:TYPE|FORM|UNIT|NULL|SCAL|ZERO|DISP|DIM|[DL]MIN|[DL]MAX|COMM|UCD)\d+|B(?:SCALE|ZERO|LANK)|` +
		`CHECKSUM|DATASUM|DATAM(?:IN|AX)|DATE|FILENAME|COMMENT|HISTORY|CONTINUE|LONGSTRN|` +
		`PIXTYPE|ORDERING|NSIDE|FIRSTPIX|LASTPIX|NPIX|OBS_NPIX|INDXSCHM|GRAIN|OBJECT|BAD_DATA|RESOLUTN|` +
		`COORDSYS|POL[C_]CONV)$`)
)

func describesSky(name string) bool { return keyword.MatchString(name) && !ofStorage.MatchString(name) }

// logical is the type of an attribute that is T or F in a header.
var logical = stored.Type{Kind: stored.Signed, Size: 1}

// cards returns those of the present header that describe the sky.
func (f *file) cards() map[string]stored.Attribute {
	var count, room, status int32
	f.cardCount(f.handle, &count, &room, &status)
	attributes := map[string]stored.Attribute{}
	name := make([]byte, cardBytes+1)
	value := make([]byte, cardBytes+1)
	comment := make([]byte, cardBytes+1)
	for number := int32(1); number <= count; number++ {
		status = 0
		f.card(f.handle, number, &name[0], &value[0], &comment[0], &status)
		key := strings.ToUpper(library.Text(name))
		attribute, known := attributeOf(library.Text(value))
		if status == 0 && known && describesSky(key) {
			attributes[key] = attribute
		}
	}
	return attributes
}

func attributeOf(value string) (_ stored.Attribute, known bool) {
	if quoted, isText := strings.CutPrefix(value, "'"); isText {
		text := strings.TrimSpace(strings.ReplaceAll(strings.TrimSuffix(quoted, "'"), "''", "'"))
		return stored.Attribute{Text: text}, text != ""
	}
	if truth := slices.Index([]string{"F", "T"}, value); truth >= 0 {
		return stored.Attribute{Numbers: []float64{float64(truth)}, Type: logical}, true
	}
	if whole, err := strconv.ParseInt(value, 10, 32); err == nil {
		return stored.Attribute{Numbers: []float64{float64(whole)}, Type: stored.Int32}, true
	}
	number, err := strconv.ParseFloat(strings.Replace(value, "D", "E", 1), 64)
	return stored.Attribute{Numbers: []float64{number}, Type: stored.Float64}, err == nil
}

// sharedCards writes the file's attributes that are named as keywords, and those on which all the variables agree.
func (h *header) sharedCards(globals map[string]stored.Attribute, variables []*stored.Variable) {
	shared := map[string]stored.Attribute{}
	maps.Copy(shared, globals)
	for _, v := range variables {
		maps.Copy(shared, v.Attributes)
	}
	for _, name := range slices.Sorted(maps.Keys(shared)) {
		value := shared[name]
		differs := func(v *stored.Variable) bool {
			own, has := v.Attributes[name]
			if !has {
				own = globals[name]
			}
			return own.Text != value.Text || !slices.Equal(own.Numbers, value.Numbers)
		}
		if describesSky(name) && !slices.ContainsFunc(variables, differs) {
			h.attribute(name, value)
		}
	}
}

func (h *header) attribute(name string, a stored.Attribute) {
	switch {
	case len(a.Numbers) != 1 || math.IsNaN(a.Numbers[0]) || math.IsInf(a.Numbers[0], 0):
		h.text(name, a.Text)
	case a.Type.Size == logical.Size && (a.Numbers[0] == 0 || a.Numbers[0] == 1):
		h.card(name, fmt.Sprintf("%20c", "FT"[int(a.Numbers[0])]))
	case a.Type.Integer():
		h.card(name, fmt.Sprintf("%20.0f", a.Numbers[0]))
	default:
		h.card(name, fmt.Sprintf("%20s", strconv.FormatFloat(a.Numbers[0], 'E', -1, 64)))
	}
}
