package ops_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/ops"
)

func number(g *gorgonia.ExprGraph, name string, v float64) node {
	return gorgonia.NewScalar(g, tensor.Float64, gorgonia.WithName(name), gorgonia.WithValue(v))
}

// Hashed, this many nodes would have about nineteen collisions.
func TestNoTwoOfOurNodesShareAHash(t *testing.T) {
	g := gorgonia.NewGraph()
	y := number(g, "y", 0)
	for range 200_000 {
		y = must(ops.AddScalar(y, 1))
	}
	hashes := map[uint32]bool{}
	for _, n := range g.AllNodes() {
		hashes[n.Hashcode()] = true
	}
	require.Equal(t, len(g.AllNodes()), len(hashes))
}

func TestALongChainOnATapeMachine(t *testing.T) {
	y := number(gorgonia.NewGraph(), "y", 0)
	for range 1500 {
		y = must(ops.AddScalar(y, 1))
	}
	require.Equal(t, [][]float64{{1500}}, must(run[float64](y)))
}

// ourNodeWithHash returns x + 10 with the hash that a later node is going to have. A node's hash follows from the
// graph's count of its nodes, which is wound forward here.
func ourNodeWithHash(t *testing.T, x node, hash uint32) node {
	ten := must(ops.Scalar(x, 10))
	*peek.Field[uint](x.Graph(), "counter") = uint(hash)
	sum := must(ops.Add(x, ten))
	require.Equal(t, hash, sum.Hashcode())
	return sum
}

func resultOf(n node) (float64, error) {
	var result gorgonia.Value
	gorgonia.Read(n, &result)
	if err := gorgonia.NewTapeMachine(n.Graph()).RunAll(); err != nil {
		return 0, err
	}
	return result.Data().(float64), nil
}

func TestOurNodesGiveWayToStockOnes(t *testing.T) {
	elsewhere := gorgonia.NewGraph()
	squareHash := must(gorgonia.Square(number(elsewhere, "x", 3))).Hashcode()
	inputHash := number(elsewhere, "late", 100).Hashcode()

	t.Run("a later op", func(t *testing.T) {
		x := number(gorgonia.NewGraph(), "x", 3)
		ours := must(gorgonia.Neg(ourNodeWithHash(t, x, squareHash)))
		stock := must(gorgonia.Neg(must(gorgonia.Square(x))))
		require.Equal(t, -13.0-9, must(resultOf(must(gorgonia.Add(ours, stock)))))
	})
	t.Run("a later input", func(t *testing.T) {
		x := number(gorgonia.NewGraph(), "x", 3)
		ours := ourNodeWithHash(t, x, inputHash)
		require.Equal(t, 113.0, must(resultOf(must(ops.Add(ours, number(x.Graph(), "late", 100))))))
	})
	t.Run("an input after our last node", func(t *testing.T) {
		x := number(gorgonia.NewGraph(), "x", 3)
		ours := ourNodeWithHash(t, x, inputHash)
		_, err := resultOf(must(gorgonia.Add(ours, number(x.Graph(), "late", 100))))
		require.ErrorContains(t, err, `the input "late" has the hash of an earlier node`)
	})
	t.Run("an earlier op", func(t *testing.T) {
		x := number(gorgonia.NewGraph(), "x", 3)
		stock, ten := must(gorgonia.Square(x)), must(ops.Scalar(x, 10))
		*peek.Field[uint](x.Graph(), "counter") = uint(squareHash)
		require.Equal(t, 13.0+9, must(resultOf(must(gorgonia.Add(must(ops.Add(x, ten)), stock)))))
	})
}
