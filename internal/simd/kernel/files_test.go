package kernel

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWidenReadsEitherByteOrder(t *testing.T) {
	for _, level := range Levels() {
		restore := level.Use()
		for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
			var raw []byte
			want := []float64{}
			for i := range 40 {
				got := make([]float64, len(want))
				Widen(got, raw, order == binary.BigEndian)
				require.Equal(t, want, got, level)
				v := float32(math.Tan(float64(i)))
				want, raw = append(want, float64(v)), order.AppendUint32(raw, math.Float32bits(v))
			}
		}
		restore()
	}
}

func TestExtremesPassOverNaN(t *testing.T) {
	values := make([]float64, 3000)
	check := func(low, high float64, hasNaN bool) {
		gotLow, gotHigh, gotNaN := Extremes(values)
		require.Equal(t, []any{low, high, hasNaN}, []any{gotLow, gotHigh, gotNaN})
	}
	values[5], values[2999] = -2, 7
	check(-2, 7, false)
	values[1500], values[1501] = math.Inf(1), math.Inf(-1)
	check(math.Inf(-1), math.Inf(1), false)
	values[1500], values[1501] = math.NaN(), 9
	check(-2, 9, true)
}
