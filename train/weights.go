package train

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/safetensors"
	"github.com/sphaera/sphaera/sphere"
)

// FormatVersion is that of the files that this release writes. It opens all earlier ones. docs/checkpoints.md has the format.
const FormatVersion = 1

const (
	ownPrefix  = "sphaera."
	versionKey = ownPrefix + "format"
)

// An Archive is what a safetensors file holds: named arrays, and named texts. Names of texts that start with "sphaera." are the library's.
type Archive[T sphere.Float] struct {
	Arrays map[string]graph.Array[T]
	Texts  map[string]string
}

// NewArchive returns an archive with a copy of the parameters, which may be nil.
func NewArchive[T sphere.Float](parameters *graph.Parameters[T]) Archive[T] {
	a := Archive[T]{map[string]graph.Array[T]{}, map[string]string{}}
	if parameters != nil {
		for _, p := range parameters.All() {
			a.Arrays[p.Name] = graph.NewArray(slices.Clone(p.Data), p.Shape...)
		}
	}
	return a
}

// Save writes a safetensors file with a format version and a checksum. A failure at any moment leaves the old file as it was.
func (a Archive[T]) Save(path string) error {
	file := safetensors.File{Tensors: map[string]safetensors.Tensor{}, Metadata: map[string]string{}}
	maps.Copy(file.Metadata, a.Texts)
	file.Metadata[versionKey] = strconv.Itoa(FormatVersion)
	for name, array := range a.Arrays {
		if err := array.Validate(); err != nil || name == "__metadata__" {
			return errors.Join(fmt.Errorf("train: cannot save the array %q", name), err)
		}
		file.Tensors[name] = safetensors.Tensor{Shape: array.Shape, Values: converted[float64](array.Data), Single: unsafe.Sizeof(T(0)) == 4}
	}
	return file.Save(path)
}

func converted[To, From sphere.Float](values []From) []To {
	result := make([]To, len(values))
	for i, v := range values {
		result[i] = To(v)
	}
	return result
}

// ReadArchive reads any safetensors file, PyTorch's too, and converts its floats to T. It is
// an error if the file is damaged, or comes from a later release.
func ReadArchive[T sphere.Float](path string) (Archive[T], error) {
	file, err := safetensors.Load(path)
	if err != nil {
		return Archive[T]{}, err
	}
	text, versioned := file.Metadata[versionKey]
	_, summed := file.Metadata[safetensors.ChecksumKey]
	switch version, err := strconv.Atoi(text); {
	case version > FormatVersion:
		return Archive[T]{}, fmt.Errorf("%s has format version %d, and this release reads up to %d: use a newer one", path, version, FormatVersion)
	case (versioned || summed) && (err != nil || version < 1):
		return Archive[T]{}, fmt.Errorf("%s is damaged: its format version is %q", path, text)
	}
	a := NewArchive[T](nil)
	maps.Copy(a.Texts, file.Metadata)
	for name, t := range file.Tensors {
		a.Arrays[name] = graph.NewArray(converted[T](t.Values), t.Shape...)
	}
	return a, nil
}

// Within returns the arrays whose names start with a prefix, under the rest of their names.
func (a Archive[T]) Within(prefix string) Archive[T] {
	part := NewArchive[T](nil)
	for name, array := range a.Arrays {
		if rest, found := strings.CutPrefix(name, prefix); found {
			part.Arrays[rest] = array
		}
	}
	return part
}

// Add takes in another archive's arrays, with a prefix before their names.
func (a *Archive[T]) Add(prefix string, other Archive[T]) {
	if a.Arrays == nil {
		a.Arrays = map[string]graph.Array[T]{}
	}
	for name, array := range other.Arrays {
		a.Arrays[prefix+name] = array
	}
}

// Assign copies the arrays into the parameters of their names, each after a prefix such as "block0.attention.".
//
// If any parameter with that prefix exists already, as after a first Predict, the archive must have exactly those,
// in their shapes. Otherwise it is an error that changes nothing. If none exists yet, all are made.
func (a Archive[T]) Assign(parameters *graph.Parameters[T], prefix string) error {
	if parameters == nil {
		return errors.New("train: the parameters are nil")
	}
	existing, names := NewArchive(parameters).Within(prefix).Arrays, slices.Sorted(maps.Keys(a.Arrays))
	for _, name := range slices.Sorted(maps.Keys(existing)) {
		if _, has := a.Arrays[name]; !has {
			return fmt.Errorf("train: the weights do not match the model: they lack %q", name)
		}
	}
	for _, name := range names {
		switch want, has := existing[name]; {
		case a.Arrays[name].Validate() != nil:
			return fmt.Errorf("train: the array %q: %w", name, a.Arrays[name].Validate())
		case len(existing) > 0 && !has:
			return fmt.Errorf("train: the weights do not match the model, which has no %q", prefix+name)
		case has && !slices.Equal(want.Shape, a.Arrays[name].Shape):
			return fmt.Errorf("train: the weights do not match the model: %q has shape %v, not %v", name, a.Arrays[name].Shape, want.Shape)
		}
	}
	for _, name := range names {
		if err := parameters.Set(prefix+name, a.Arrays[name]); err != nil {
			return err
		}
	}
	return nil
}
