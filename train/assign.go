package train

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// Assign copies an archive's tensors into the parameters of their names, each after a prefix such as "block0.attention.".
//
// If any parameter with that prefix exists already, as after a first Predict, the archive must have exactly those,
// in their shapes. Otherwise it is an error that changes nothing. If none exists yet, all are made, and it
// is an error when the model is built if it has no use for one. It is also an error if the archive has Unread tensors.
func Assign[T sphere.Float](parameters *graph.Parameters[T], prefix string, a Archive) error {
	if parameters == nil {
		return errors.New("train: the parameters are nil")
	}
	if len(a.Unread) > 0 {
		return fmt.Errorf("train: the tensors %v are of types that cannot be read: save them as float32, or leave them out on purpose with AssignPart", a.Unread)
	}
	existing, names := Weights(parameters).Within(prefix).Tensors, slices.Sorted(maps.Keys(a.Tensors))
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		if _, has := a.Tensors[name]; !has {
			return fmt.Errorf("train: the weights do not match the model: they lack %q", name)
		}
	}
	for _, name := range names {
		t := a.Tensors[name]
		switch want, has := existing[name]; {
		case t.Validate() != nil:
			return fmt.Errorf("train: the tensor %q: %w", name, t.Validate())
		case len(existing) > 0 && !has:
			return fmt.Errorf("train: the weights do not match the model, which has no %q", prefix+name)
		case has && !slices.Equal(want.Shape, t.Shape):
			return fmt.Errorf("train: the weights do not match the model: %q has shape %v, not %v", name, t.Shape, want.Shape)
		}
	}
	for _, name := range names {
		if err := parameters.Set(prefix+name, graph.NewArray(converted[T](a.Tensors[name].Data), a.Tensors[name].Shape...)); err != nil {
			return err
		}
	}
	return nil
}

// AssignPart is [Assign] for an archive that matches only in part, such as that of a model with another head. It copies the
// tensors that have a parameter of their name and shape, and returns the names of the others, and of the parameters
// with the prefix that got nothing. The model must have been built, by its Compile or Predict. It is an error if nothing matches.
func AssignPart[T sphere.Float](parameters *graph.Parameters[T], prefix string, a Archive) (unused, missing []string, err error) {
	if len(parameters.All()) == 0 {
		return nil, nil, errors.New("train: AssignPart needs a model that has its parameters: call its Compile or Predict first")
	}
	matching := map[string]graph.Array[T]{}
	for name, t := range a.Tensors {
		if p := parameters.Get(prefix + name); p != nil && t.Validate() == nil && slices.Equal(p.Shape, t.Shape) {
			matching[p.Name] = graph.NewArray(converted[T](t.Data), t.Shape...)
		} else {
			unused = append(unused, name)
		}
	}
	unused = slices.Sorted(slices.Values(slices.AppendSeq(unused, maps.Keys(a.Unread))))
	if len(matching) == 0 {
		return nil, nil, fmt.Errorf("train: none of the archive's %d tensors matches a parameter with the prefix %q", len(unused), prefix)
	}
	for _, p := range parameters.All() {
		if values, found := matching[p.Name]; found {
			copy(p.Data, values.Data)
		} else if strings.HasPrefix(p.Name, prefix) {
			missing = append(missing, p.Name)
		}
	}
	return unused, missing, nil
}
