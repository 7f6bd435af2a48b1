package ops

import (
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/kernel"
	"github.com/sphaera/sphaera/internal/legendre"
	"github.com/sphaera/sphaera/internal/linalg"
	"github.com/sphaera/sphaera/sphere"
)

// AngularScores turns correlations c (..., LMax) into scores (..., rings) at the
// angles θ_j of Gauss rings with weights q_j:
//
//	s_j = Σ_l c_l·P_l(cos θ_j) + log q_j.
//
// The logarithm makes a softmax of the scores weigh each ring by its area.
func AngularScores(c *gorgonia.Node, rings int) (*gorgonia.Node, error) {
	return byDtype(c, angularScores[float32], angularScores[float64])(c, rings)
}

func angularScores[T sphere.Float](c *gorgonia.Node, rings int) (*gorgonia.Node, error) {
	const op = "AngularScores"
	if err := checkAngular(op, c, rings); err != nil {
		return nil, err
	}
	table, _ := legendreTable[T](rings, lastAxis(c))
	_, logWeights := legendreTable[float64](rings, 1)
	return unary(op, c, func(c term) term { return timesTable(c, table.T()).Add(c.Table(logWeights, rings)) })
}

// AngularGains turns a pattern p (..., rings) over the angles of Gauss rings into
// the filter (..., lmax) that averages a field with it: g_l = Σ_j p_j·P_l(cos θ_j).
func AngularGains(pattern *gorgonia.Node, lmax int) (*gorgonia.Node, error) {
	return byDtype(pattern, angularGains[float32], angularGains[float64])(pattern, lmax)
}

func angularGains[T sphere.Float](pattern *gorgonia.Node, lmax int) (*gorgonia.Node, error) {
	const op = "AngularGains"
	if err := checkAngular(op, pattern, lmax); err != nil {
		return nil, err
	}
	table, _ := legendreTable[T](lastAxis(pattern), lmax)
	return unary(op, pattern, func(pattern term) term { return timesTable(pattern, table) })
}

func checkAngular(op string, x *gorgonia.Node, results int) error {
	if err := checkNodes(op, x); err != nil {
		return err
	}
	if x.Dims() == 0 || lastAxis(x) > sphere.MaxRings || results < 1 || results > sphere.MaxRings {
		return fmt.Errorf("%s maps a last axis of 1 to %d values onto another, got %v and %d", op, sphere.MaxRings, x.Shape(), results)
	}
	return nil
}

// legendreTable returns P_l(cos θ_j) as (rings, lmax), and log q_j.
func legendreTable[T sphere.Float](rings, lmax int) (linalg.Matrix[T], []T) {
	nodes, weights := legendre.Gauss(rings)
	table, logWeights, values := make([]T, 0, rings*lmax), make([]T, rings), make([]float64, lmax)
	for j, cos := range nodes {
		legendre.Polynomials(values, cos)
		for _, v := range values {
			table = append(table, T(v))
		}
		logWeights[j] = T(math.Log(weights[j]))
	}
	return linalg.Dense(table, rings, lmax), logWeights
}

// timesTable computes x·table along x's last axis.
func timesTable[T sphere.Float](x term, table linalg.Matrix[T]) term {
	k := kernel.Active[T]()
	return inPlainOrder(
		func(dst, src []T) { timesMatrix(k, dst, src, table, linalg.Matrix[T]{}) },
		func(dst, src []T) { timesMatrix(k, dst, src, table.T(), linalg.Matrix[T]{}) },
	).of(x, replaceLast(x.Node, 1, table.Cols))
}
