package kernel

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// These are the places that the bytes of four float32 values come from.
var (
	asTheyAre = []byte{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	reversed  = []byte{3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12}
)

// Widen fills dst from float32 values as a file stores them.
func Widen(dst []float64, raw []byte, bigEndian bool) {
	raw = raw[:4*len(dst)]
	k, done := Active[float64](), 0
	if k.widen != nil {
		order := asTheyAre
		if bigEndian {
			order = reversed
		}
		done = len(dst) - len(dst)%k.Lanes
		k.widen(dst[:done], raw, order)
	}
	for i := done; i < len(dst); i++ {
		word := binary.LittleEndian.Uint32(raw[4*i:])
		if bigEndian {
			word = bits.ReverseBytes32(word)
		}
		dst[i] = float64(math.Float32frombits(word))
	}
}
