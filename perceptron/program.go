package perceptron

import (
	"fmt"

	"gonum.org/v1/gonum/num/quat"
	"gorgonia.org/gorgonia"

	"github.com/sphaera/sphaera/internal/backend/cpu"
	"github.com/sphaera/sphaera/internal/value"
	"github.com/sphaera/sphaera/ops"
)

// A program is a stack's graph, with the memory of its inputs and a routine for each way to run it.
type program struct {
	graph           *gorgonia.ExprGraph
	settings        *Settings // which the ops read
	x, target, miss []float64
	biases, actions [][]float64

	forward, learnMode, learnStep routine
}

// A routine computes some of the graph's nodes.
type routine struct {
	machine *cpu.Machine
	results []float64 // their quaternions, end to end
}

// A wiring joins the layers. It returns their output, and the stage that turns an error into their corrections.
type wiring func(s *stages, x *gorgonia.Node) (output *gorgonia.Node, correct func(miss *gorgonia.Node) gorgonia.Nodes)

func newProgram(settings Settings, w wiring, depth int) (*program, error) {
	p, s := &program{graph: gorgonia.NewGraph()}, &stages{Settings: settings}
	p.settings = &s.Settings
	input := func(name string) (*gorgonia.Node, []float64) {
		memory := make([]float64, 4)
		return value.Input(p.graph, name, memory, []int{4}), memory
	}
	var x, target, miss *gorgonia.Node
	x, p.x = input("x")
	target, p.target = input("target")
	miss, p.miss = input("error")
	for i := range depth {
		bias, biasMemory := input(fmt.Sprint("bias ", i))
		action, actionMemory := input(fmt.Sprint("action ", i))
		s.biases, s.actions = append(s.biases, bias), append(s.actions, action)
		p.biases = append(p.biases, biasMemory)
		p.actions = append(p.actions, actionMemory)
	}

	output, correct := w(s, x)
	p.forward = s.routine(output)
	p.learnMode = s.routine(correct(miss)...)
	p.learnStep = s.routine(append(correct(s.observe(output, target)), output)...)
	return p, s.err
}

func (s *stages) routine(nodes ...*gorgonia.Node) (r routine) {
	if s.err != nil {
		return r
	}
	r.results = make([]float64, 4*len(nodes))
	var root *gorgonia.Node
	root, s.err = ops.Apply(ops.Definition[float64]{Name: "Collect", Forward: func(_ []float64, in [][]float64) error {
		for i, values := range in {
			copy(r.results[4*i:], values)
		}
		return nil
	}}, nodes...)
	if s.err == nil {
		r.machine, s.err = cpu.Backend{}.Machine(root)
	}
	return r
}

// run computes a routine with the layers' present weights.
func (p *program) run(r routine, layers []*Layer) error {
	for i, layer := range layers {
		store(p.biases[i], layer.bias)
		store(p.actions[i], layer.action)
	}
	return r.machine.Run()
}

func (r routine) result(i int) quat.Number { return load(r.results[4*i:]) }
