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
	"github.com/sphaera/sphaera/internal/codec/safetensors"
	"github.com/sphaera/sphaera/sphere"
)

// FormatVersion is that of the files that this release writes. It opens all earlier ones.
// The documentation of package job has the format.
const FormatVersion = 3

const (
	ownPrefix  = "sphaera."
	versionKey = ownPrefix + "format"
)

// An Archive is what a safetensors file holds: named tensors, and named texts.
// Names of texts that start with "sphaera." are the library's.
type Archive struct {
	Tensors map[string]Tensor
	Texts   map[string]string
	// Unread has the file's other tensors, with the names of their types, such as I64 or F8_E4M3. Save leaves them out.
	Unread map[string]string
}

// A Tensor is stored as float32 if it is Single, and otherwise as float64.
type Tensor struct {
	graph.Array[float64]
	Single bool
}

// TensorOf copies an array, and remembers its precision.
func TensorOf[T sphere.Float](a graph.Array[T]) Tensor {
	return Tensor{graph.NewArray(converted[float64](a.Data), slices.Clone(a.Shape)...), unsafe.Sizeof(T(0)) == 4}
}

func converted[To, From sphere.Float](values []From) (result []To) {
	result = slices.Grow(result, len(values))
	for _, v := range values {
		result = append(result, To(v))
	}
	return result
}

// NewArchive returns one that is empty.
func NewArchive() Archive { return Archive{Tensors: map[string]Tensor{}, Texts: map[string]string{}} }

// Weights returns an archive with a copy of the parameters.
func Weights[T sphere.Float](parameters *graph.Parameters[T]) Archive {
	a := NewArchive()
	if parameters != nil {
		for _, p := range parameters.All() {
			a.Tensors[p.Name] = TensorOf(p.Array)
		}
	}
	return a
}

// Save writes a safetensors file with a format version and a checksum.
// A failure at any moment leaves the old file as it was.
func (a Archive) Save(path string) error {
	file := safetensors.File{Tensors: map[string]safetensors.Tensor{}, Metadata: map[string]string{}}
	maps.Copy(file.Metadata, a.Texts)
	file.Metadata[versionKey] = strconv.Itoa(FormatVersion)
	for name, t := range a.Tensors {
		if err := t.Validate(); err != nil || name == "__metadata__" {
			return errors.Join(fmt.Errorf("train: cannot save the tensor %q", name), err)
		}
		file.Tensors[name] = safetensors.Tensor{Shape: t.Shape, Values: t.Data, Single: t.Single}
	}
	return file.Save(path)
}

// ReadArchive reads the floats of any safetensors file, PyTorch's too.
// It is an error if the file is damaged, or comes from a later release.
func ReadArchive(path string) (Archive, error) {
	file, err := safetensors.Load(path)
	// A later format may also check itself in another way.
	text, versioned := file.Metadata[versionKey]
	_, summed := file.Metadata[safetensors.ChecksumKey]
	switch version, versionErr := strconv.Atoi(text); {
	case version > FormatVersion:
		return Archive{}, fmt.Errorf("%s has format version %d, and this release reads up to %d: use a newer one",
			path, version, FormatVersion)
	case err != nil:
		return Archive{}, err
	case versioned != summed || versioned && (versionErr != nil || version < 1):
		return Archive{}, fmt.Errorf("%s is damaged: it needs both a format version and a checksum", path)
	}
	a := NewArchive()
	maps.Copy(a.Texts, file.Metadata)
	a.Unread = file.Unread
	for name, t := range file.Tensors {
		a.Tensors[name] = Tensor{graph.NewArray(t.Values, t.Shape...), t.Single}
	}
	return a, nil
}

// Within returns the tensors whose names start with a prefix, under the rest of their names.
func (a Archive) Within(prefix string) Archive {
	part := NewArchive()
	for name, t := range a.Tensors {
		if rest, found := strings.CutPrefix(name, prefix); found {
			part.Tensors[rest] = t
		}
	}
	for name, dtype := range a.Unread {
		if rest, found := strings.CutPrefix(name, prefix); found {
			part.noteUnread(rest, dtype)
		}
	}
	return part
}

// With returns an archive that also has another's tensors, with a prefix before their names. It shares their memory.
func (a Archive) With(prefix string, other Archive) Archive {
	both := a.Within("")
	maps.Copy(both.Texts, a.Texts)
	for name, t := range other.Tensors {
		both.Tensors[prefix+name] = t
	}
	for name, dtype := range other.Unread {
		both.noteUnread(prefix+name, dtype)
	}
	return both
}

func (a *Archive) noteUnread(name, dtype string) {
	if a.Unread == nil {
		a.Unread = map[string]string{}
	}
	a.Unread[name] = dtype
}
