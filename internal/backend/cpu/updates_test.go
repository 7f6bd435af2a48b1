package cpu_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/value"
)

func TestUpdatesNeverChangeWhatIsStillToBeRead(t *testing.T) {
	const n = 1 << 15
	for name, c := range map[string]struct {
		build        func(a, b ir.Term) (newA, newB ir.Term)
		wantA, wantB float64
		inPlace      bool
	}{
		"one after the other": {func(a, b ir.Term) (_, _ ir.Term) { sum := a.Add(b); return sum, sum.Mul(b) }, 5, 15, true},
		"a swap":              {func(a, b ir.Term) (_, _ ir.Term) { return b, a }, 3, 2, false},
		"old values later":    {func(a, b ir.Term) (_, _ ir.Term) { sum := a.Add(b); return sum, sum.Mul(a) }, 5, 10, false},
		"one value for both":  {func(a, b ir.Term) (_, _ ir.Term) { sum := a.Add(b); return sum, sum }, 5, 5, false},
		"a repeated old value": {func(a, b ir.Term) (_, _ ir.Term) {
			return a.Add(a.Slice(0, 0, 1)), b.Sub(b.MeanTo(nil))
		}, 4, 0, false},
	} {
		g := gorgonia.NewGraph()
		first, second := make([]float64, n), make([]float64, n)
		for i := range first {
			first[i], second[i] = 2, 3
		}
		a, b := ir.Term{Node: value.Input(g, "a", first, []int{n})}, ir.Term{Node: value.Input(g, "b", second, []int{n})}
		newA, newB := c.build(a, b)
		newA, newB = newA.Alias(), newB.Alias()
		root := a.Number(0).Assigning(a, newA).Assigning(b, newB).Node
		m, err := cpu.Backend{Spoil: true}.Machine(root)
		require.NoError(t, err)
		require.NoError(t, m.Run())
		for _, i := range []int{0, n - 1} {
			require.Equal(t, [2]float64{c.wantA, c.wantB}, [2]float64{first[i], second[i]}, name)
		}
		bytes, err := cpu.Backend{}.Bytes(backend.Options{}, root)
		require.NoError(t, err)
		require.Equal(t, c.inPlace, bytes < 3*8*n, name)
	}
}
