package stock_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	G "gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/ir"
	"github.com/sphaera/sphaera/internal/peek"
	"github.com/sphaera/sphaera/internal/testkit"
	"github.com/sphaera/sphaera/internal/value"
)

type node = *graph.Node

// A trial is one seeded use of a stock op, beside the same written in the library's algebra.
type trial struct {
	*rand.Rand
	*graph.Scope
	shape  []int
	inputs []node
}

func (t *trial) input(shape ...int) node {
	t.inputs = append(t.inputs, t.Param(fmt.Sprint("x", len(t.inputs)), graph.Normal(1), shape...))
	return t.inputs[len(t.inputs)-1]
}

func (t *trial) x() node        { return t.input(t.shape...) }
func (t *trial) positive() node { return t.x().Abs().AddScalar(0.1) }
func (t *trial) axis() int      { return t.IntN(len(t.shape)) }
func (t *trial) length() int    { return 1 + t.IntN(4) }

func (t *trial) axes() []int {
	return slices.Sorted(slices.Values(t.Perm(len(t.shape))[:t.IntN(len(t.shape)+1)]))
}

// An audit returns the right result, and a function that applies the stock op.
type audit func(t *trial) (want node, stock func() (*G.Node, error))

type outcome int

const (
	rejectedByGorgonia outcome = iota
	refused
	refusedThoughRight
	accepted
)

// run compares the value and every gradient, unless the use is refused when the graph is built.
func (a audit) run(t *testing.T, seed uint64) (result outcome, _ error) {
	var wanted node
	var raw *G.Node
	step, err := graph.NewNamedModel[float64](seed, func(s *graph.Scope, _ graph.Named) graph.Named {
		tr := &trial{Rand: rand.New(rand.NewPCG(seed, 0)), Scope: s}
		for range 1 + seed%5 {
			tr.shape = append(tr.shape, tr.length())
		}
		want, stock := a(tr)
		var err error
		if wanted, raw = want, nil; tryStock(func() { raw, err = stock() }) != nil || err != nil {
			s.Failf("Gorgonia rejects it")
		}
		result = refused
		if isRight(raw, wanted) {
			result = refusedThoughRight
		}
		got := s.Must(raw, nil)
		require.Equal(t, longAxes(want.Shape()), longAxes(got.Shape()), "seed %d, input %v", seed, tr.shape)
		outputs := graph.Named{}
		for side, y := range []node{want, got.Reshape(want.Shape()...)} {
			// The second term gives a gradient to the inputs of gradient-free ops too.
			cost := y.Mul(s.Constant(testkit.Normal[float64](1, y.Shape().TotalSize()), y.Shape()...)).Sum()
			for _, x := range tr.inputs {
				cost = cost.Add(x.Sum())
			}
			outputs[fmt.Sprint(side, " value")] = y
			for i, x := range tr.inputs {
				outputs[fmt.Sprint(side, " gradient ", i)] = cost.Gradient(x)
			}
		}
		return outputs
	}).Compile(nil)
	if err != nil {
		require.NotContains(t, err.Error(), "panic", "seed %d", seed)
		require.NotNil(t, wanted, "seed %d: %v", seed, err)
		return result, err
	}
	_, err = step.Run()
	require.NoError(t, err, "seed %d", seed)
	both := step.Outputs().Sorted()
	for i, want := range both[:len(both)/2] {
		testkit.Close(t, want.Data, both[len(both)/2+i].Data, 1e-10, "seed", seed, "output", i)
	}
	return accepted, nil
}

func tryStock(f func()) (err error) {
	defer ir.Recover(&err)
	f()
	return nil
}

// isRight reports whether Gorgonia's own kernels give the right value.
func isRight(stock *G.Node, want node) (right bool) {
	_ = tryStock(func() {
		got, wanted := evaluate(stock), evaluate(want.Raw())
		a, b := value.As[float64](must(value.Read(wanted, G.Float64))), value.As[float64](must(value.Read(got, G.Float64)))
		right = slices.Equal(longAxes(stock.Shape()), longAxes(want.Shape())) && len(a) == len(b) && testkit.Distance(a, b) < 1e-10
	})
	return right
}

func evaluate(n *G.Node) G.Value {
	if n.Op() == nil {
		return must(G.CloneValue(n.Value()))
	}
	var inputs []G.Value
	for _, input := range peek.Inputs(n) {
		inputs = append(inputs, must(G.CloneValue(evaluate(input))))
	}
	return must(n.Op().Do(inputs...))
}

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func longAxes(shape []int) []int {
	return slices.DeleteFunc(append([]int{}, shape...), func(n int) bool { return n == 1 })
}

// alwaysRefused are the ops whose value or gradient is wrong, or that fail, in every use.
// MaxPool1D is right, but builds the same node as AveragePool1D.
var alwaysRefused = []string{"MaxPool1D", "AveragePool1D", "AveragePool2D", "LogSumExp", "YOLOv3", "Set"}

func TestEveryStockOpIsRightOrRefused(t *testing.T) {
	for name, a := range audits() {
		t.Run(name, func(t *testing.T) {
			counts := map[outcome]int{}
			for seed := range uint64(60) {
				result, err := a.run(t, seed)
				counts[result]++
				if result == refused || result == refusedThoughRight {
					assert.Regexp(t, `: (use|write|keep|Reshape|choose) `, err.Error(), "a refusal names what to use")
				}
				if result == refusedThoughRight && !slices.Contains(alwaysRefused, name) {
					t.Errorf("seed %d is right with Gorgonia's kernels, but: %v", seed, err)
				}
			}
			require.Equal(t, slices.Contains(alwaysRefused, name), counts[accepted] == 0, counts)
		})
	}
}

func TestTheAuditHasAllThatGorgoniaExports(t *testing.T) {
	// These make no op, or have tests of their own.
	others := strings.Fields(`ApplyOp ApplyOpWithName Must NewConstant NewMatrix NewScalar NewTensor NewUniqueNode NewVector NodeFromAny OneHotVector
		Grad Backpropagate Sort UnstableSort NodesFromInputs Read Dropout BatchNorm CTCLoss BinomialRandomNode GaussianRandomNode UniformRandomNode`)
	folder := must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "gorgonia.org/gorgonia").Output())
	found := 0
	for _, path := range must(filepath.Glob(filepath.Join(strings.TrimSpace(string(folder)), "*.go"))) {
		for _, declaration := range must(parser.ParseFile(token.NewFileSet(), path, nil, 0)).Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || f.Recv != nil || !f.Name.IsExported() || f.Type.Results == nil || strings.HasSuffix(path, "_test.go") {
				continue
			}
			if result := types.ExprString(f.Type.Results.List[0].Type); result == "*Node" || result == "Nodes" {
				found++
				assert.True(t, audits()[f.Name.Name] != nil || slices.Contains(others, f.Name.Name), f.Name.Name)
			}
		}
	}
	require.Greater(t, found, 100)
}

func flat(name string, f func(float64) float64) func(node) node {
	return func(x node) node { return x.Map(name, f, func(float64) float64 { return 0 }) }
}

func sign(v float64) float64 { return math.Copysign(1, v) }
