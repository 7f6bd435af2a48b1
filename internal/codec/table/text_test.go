package table

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func linesIn(t *testing.T, saved encoding.Encoding, text string) (lines []string, _ error) {
	raw, err := saved.NewEncoder().String(text)
	require.NoError(t, err)
	scanner := linesOf(strings.NewReader(raw))
	for scanner.Scan() {
		lines = append(lines, scanner.Text())
	}
	return lines, scanner.Err()
}

func TestALetterIsReadWhereverItComes(t *testing.T) {
	for _, saved := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, digits := range []int{1, 1022, 4093, 4094, 4095, 100_000} {
			want := []string{strings.Repeat("7", digits), "é€ 12°N", "névé"}
			got, err := linesIn(t, saved, strings.Join(want, "\r\n"))
			require.NoError(t, err)
			require.Equal(t, want, got, "%v after %d digits", saved, digits)
		}
	}
}

func TestUTF16WithoutAMarkIsRefused(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		for _, text := range []string{"lat,lon,t\n1,2,3\n", "a\nb", "лёд\nснег\n", "氷\n雪\n"} {
			_, err := linesIn(t, unicode.UTF16(order, unicode.IgnoreBOM), text)
			require.ErrorContains(t, err, "save it as UTF-8", text)
		}
	}
}

func TestPaddingAfterATextIsDropped(t *testing.T) {
	got, err := linesIn(t, unicode.UTF8, "sea\x00\x00,\"ice\x00\"\nland\x00\n\x1a")
	require.NoError(t, err)
	require.Equal(t, []string{`sea,"ice"`, "land", ""}, got)
}
