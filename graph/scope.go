package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"
)

// A Scope is a place in a model that is being built. It names parameters after
// that place. It is valid only inside the function that it was passed to.
type Scope struct {
	builder
	*notes
	path   string
	shared bool
}

// notes are shared by all scopes of a build.
type notes struct {
	exposed map[string]func() *Node
	paths   map[*gorgonia.Node]string
	share   Share
}

// builder is the part of a build that depends on the precision.
type builder interface {
	parameter(name string, init Init, shape []int, trainable, shared bool) (*gorgonia.Node, error)
	input(name string, shape []int) (*gorgonia.Node, error)
	constant(name string, values []float64, shape []int) (*gorgonia.Node, error)
	seeds(name string, batch int) (*gorgonia.Node, error)
	training() bool
}

// buildFailure carries an error from deep in a model's function up to Compile.
type buildFailure struct{ error }

// In returns the scope of a part. Its parameters' names start with name and a dot.
func (s *Scope) In(name string) *Scope {
	return &Scope{s.builder, s.notes, s.qualify(name), s.shared}
}

// Shared returns a scope in which a name may be asked for again, and gives the
// same parameter. Elsewhere that is an error, so that weights are never tied by accident.
func (s *Scope) Shared() *Scope { return &Scope{s.builder, s.notes, s.path, true} }

// Training reports whether the graph is built for a training step.
func (s *Scope) Training() bool { return s.training() }

// Param returns the trainable parameter with the given name.
func (s *Scope) Param(name string, init Init, shape ...int) *Node {
	return s.Must(s.parameter(s.qualify(name), init, shape, true, s.shared))
}

// State returns a parameter that gets no gradient.
func (s *Scope) State(name string, init Init, shape ...int) *Node {
	return s.Must(s.parameter(s.qualify(name), init, shape, false, s.shared))
}

// Input declares the next argument of [Step.Run].
func (s *Scope) Input(name string, shape ...int) *Node {
	return s.Must(s.input(s.qualify(name), shape))
}

// Constant returns fixed values, which are no parameter and are not saved with the model.
func (s *Scope) Constant(values []float64, shape ...int) *Node {
	return s.Must(s.constant(s.qualify("constant"), values, shape))
}

// Seeds returns a seed for each sample, as [ops.Dropout] takes them. They depend on the
// model's seed, the scope's name and the step's draw: see [Step.SetDraw].
func (s *Scope) Seeds(batch int) *Node { return s.Must(s.seeds(s.qualify("seeds"), batch)) }

// Expose offers a value of the model under a name, such as a layer's attention
// pattern. build runs only if [Scope.Exposed] or [Model.Probe] asks for it.
func (s *Scope) Expose(name string, build func() *Node) {
	if build == nil {
		s.Failf("Expose needs a function")
	}
	s.exposed[s.qualify(name)] = sync.OnceValue(build)
}

// Exposed returns the value that has been exposed under a full name.
func (s *Scope) Exposed(name string) *Node {
	if s.exposed[name] == nil {
		s.Failf("nothing is exposed as %q: the names are %q", name, s.ExposedNames())
	}
	return s.exposed[name]()
}

// ExposedNames returns the full names of all that the model has exposed so far, in sorted order.
func (s *Scope) ExposedNames() []string { return slices.Sorted(maps.Keys(s.exposed)) }

// Must takes the results of any Gorgonia op, and ends the build if it failed:
//
//	y := s.Must(gorgonia.Tanh(x.Raw()))
func (s *Scope) Must(node *gorgonia.Node, err error) *Node {
	if err == nil && node == nil {
		err = errors.New("an op returned no node")
	}
	if err != nil {
		s.Failf("%w", err)
	}
	if _, known := s.paths[node]; !known {
		s.paths[node] = s.path
	}
	return &Node{s, node}
}

// Failf ends the build with an error that names the scope. It does not return.
func (s *Scope) Failf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	if s != nil && s.path != "" {
		err = fmt.Errorf("%s: %w", s.path, err)
	}
	panic(buildFailure{err})
}

func (s *Scope) qualify(name string) string {
	if s.path == "" || name == "" {
		return s.path + name
	}
	return s.path + "." + name
}
