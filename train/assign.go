package train

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/sphere"
)

// Assign copies an archive's tensors into the parameters of their names, each after a prefix
// such as "block0.attention.".
//
// The archive must have exactly the model's parameters with that prefix, in their shapes, and no Unread tensors.
// If the model has been built, as by a first Predict, anything else is an error that changes nothing. Otherwise it is
// an error when the model is built. The state_dict of PyTorch's batch norm is read as that of [graph.Scope.BatchNorm].
func Assign[T sphere.Float](parameters *graph.Parameters[T], prefix string, a Archive) error {
	if parameters == nil {
		return errors.New("train: the parameters are nil")
	}
	a = a.withOurBatchNorms(func(name string) bool { return parameters.Get(prefix+name) != nil })
	if err := a.checkReadable(); err != nil {
		return err
	}
	if err := checkMatch(parameters, prefix, a); err != nil {
		return err
	}
	values := graph.Arrays[T]{}
	for name, t := range a.Tensors {
		values[name] = graph.NewArray(converted[T](t.Data), t.Shape...)
	}
	return parameters.SetAll(prefix, values)
}

func (a Archive) checkReadable() error {
	var unread []string
	for _, name := range slices.Sorted(maps.Keys(a.Unread)) {
		unread = append(unread, fmt.Sprintf("%q is %s", name, a.Unread[name]))
	}
	if unread != nil {
		return fmt.Errorf("train: the type of some tensors cannot be read (%s): save them as float32",
			strings.Join(unread, ", "))
	}
	for _, name := range slices.Sorted(maps.Keys(a.Tensors)) {
		if err := a.Tensors[name].Validate(); err != nil {
			return fmt.Errorf("train: the tensor %q: %w", name, err)
		}
	}
	return nil
}

// checkMatch compares the archive with the parameters that exist already, if any do.
func checkMatch[T sphere.Float](parameters *graph.Parameters[T], prefix string, a Archive) error {
	var faults, lacking, unused []string
	existing := 0
	for _, p := range parameters.All() {
		name, within := strings.CutPrefix(p.Name, prefix)
		if !within {
			continue
		}
		existing++
		switch t, has := a.Tensors[name]; {
		case !has:
			lacking = append(lacking, strconv.Quote(name))
		case !slices.Equal(p.Shape, t.Shape):
			faults = append(faults, fmt.Sprintf("%q has shape %v, not %v", name, t.Shape, p.Shape))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Tensors)) {
		if existing > 0 && parameters.Get(prefix+name) == nil {
			unused = append(unused, strconv.Quote(prefix+name))
		}
	}
	if lacking != nil {
		faults = append(faults, "they lack "+strings.Join(lacking, ", "))
	}
	if unused != nil {
		faults = append(faults, "the model has no "+strings.Join(unused, ", "))
	}
	switch {
	case faults != nil:
		return fmt.Errorf("train: the weights do not match the model: %s", strings.Join(faults, "; "))
	case len(a.Tensors) == 0:
		return errors.New("train: the archive has no tensors to assign")
	}
	return nil
}

// AssignPart is [Assign] for an archive that matches only in part, such as that of a model with another head. It
// copies the tensors that have a parameter of their name and shape, and returns the names of the others, and of the
// parameters with the prefix that got nothing. The model must have been built, by its Compile or Predict. It is an
// error if nothing matches.
func AssignPart[T sphere.Float](
	parameters *graph.Parameters[T], prefix string, a Archive,
) (unused, missing []string, err error) {
	if len(parameters.All()) == 0 {
		return nil, nil, errors.New("train: AssignPart needs a model that has its parameters: " +
			"call its Compile or Predict first")
	}
	a = a.withOurBatchNorms(func(name string) bool { return parameters.Get(prefix+name) != nil })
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
		return nil, nil, fmt.Errorf("train: none of the archive's %d tensors matches a parameter with the prefix %q",
			len(unused), prefix)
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
