// Package safetensors reads and writes files of named float arrays in the safetensors format.
package safetensors

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/system/atomicfile"
)

// A Tensor is stored as float64, or as float32 if it is Single.
type Tensor struct {
	Shape  []int
	Values []float64
	Single bool
}

// A File is all of a file's contents.
type File struct {
	Tensors  map[string]Tensor
	Metadata map[string]string
	// Unread has the types of the tensors that are not among the floats that can be read.
	Unread map[string]string
}

type entry struct {
	Dtype   string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

const (
	metadataKey = "__metadata__"
	// ChecksumKey has the SHA-256 of the whole file, taken with zeros for its own digits.
	ChecksumKey = "sphaera.sha256"
	maxHeader   = 100 << 20 // the format's own limit
)

var blankChecksum = string(bytes.Repeat([]byte{'0'}, 2*sha256.Size))

func checksumEntry(digits string) []byte { return fmt.Appendf(nil, "%q:%q", ChecksumKey, digits) }

// Save writes the file whole or not at all, and adds a checksum to its metadata.
func (f File) Save(path string) error {
	metadata := map[string]string{}
	maps.Copy(metadata, f.Metadata)
	metadata[ChecksumKey] = blankChecksum
	header := map[string]json.RawMessage{metadataKey: marshal(metadata)}
	data := []byte(nil)
	// The wider values go first, which keeps all of them aligned.
	for _, single := range []bool{false, true} {
		for _, name := range slices.Sorted(maps.Keys(f.Tensors)) {
			if t, start := f.Tensors[name], int64(len(data)); t.Single == single {
				data = t.appendTo(data)
				header[name] = marshal(entry{t.dtype(), append([]int{}, t.Shape...), [2]int64{start, int64(len(data))}})
			}
		}
	}
	text := marshal(header)
	text = append(text, bytes.Repeat([]byte{' '}, -len(text)&7)...)
	head := append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)
	head = bytes.Replace(head, checksumEntry(blankChecksum), checksumEntry(checksum(head, data)), 1)
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := io.Copy(w, io.MultiReader(bytes.NewReader(head), bytes.NewReader(data)))
		return err
	})
}

// marshal is for the types of a header, which cannot fail.
func marshal[V entry | map[string]string | map[string]json.RawMessage](v V) []byte {
	text, _ := json.Marshal(v)
	return text
}

func checksum(head, data []byte) string {
	hash := sha256.New()
	hash.Write(head)
	hash.Write(data)
	return hex.EncodeToString(hash.Sum(nil))
}

func (t Tensor) dtype() string {
	if t.Single {
		return "F32"
	}
	return "F64"
}

func (t Tensor) appendTo(raw []byte) []byte {
	if !t.Single {
		return stored.Float64.Append(raw, t.Values)
	}
	for _, v := range t.Values {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(float32(v)))
	}
	return raw
}

// Load reads a file, and checks its checksum if it has one.
// With a wrong checksum, it still returns the metadata.
func Load(path string) (File, error) {
	const maxBytes = 16 << 30
	if info, err := os.Stat(path); err != nil {
		return File{}, err
	} else if !info.Mode().IsRegular() || info.Size() > maxBytes {
		return File{}, fmt.Errorf("%s is not a regular file of up to %d GiB", path, maxBytes>>30)
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	f, err := Parse(raw)
	if err != nil {
		return File{Metadata: f.Metadata}, fmt.Errorf("%s is damaged, or is not a safetensors file: %w", path, err)
	}
	return f, nil
}

// Parse is Load for a file's bytes.
func Parse(raw []byte) (File, error) {
	if len(raw) < 8 || binary.LittleEndian.Uint64(raw) > uint64(min(len(raw)-8, maxHeader)) {
		return File{}, errors.New("its header is cut off")
	}
	split := 8 + binary.LittleEndian.Uint64(raw)
	head, data := raw[:split], raw[split:]
	var header map[string]json.RawMessage
	if err := json.Unmarshal(head[8:], &header); err != nil {
		return File{}, fmt.Errorf("its header is not JSON: %w", err)
	}
	f, unclaimed := File{Tensors: map[string]Tensor{}}, int64(len(data))
	for _, name := range slices.Sorted(maps.Keys(header)) {
		var err error
		if name == metadataKey {
			err = json.Unmarshal(header[name], &f.Metadata)
		} else {
			err = f.add(name, header[name], data, &unclaimed)
		}
		if err != nil {
			return File{}, fmt.Errorf("%.60q: %w", name, err)
		}
	}
	digits, has := f.Metadata[ChecksumKey]
	if has && digits != checksum(bytes.Replace(head, checksumEntry(digits), checksumEntry(blankChecksum), 1), data) {
		return f, errors.New("its checksum does not match")
	}
	return f, nil
}

func (f *File) add(name string, description, data []byte, unclaimed *int64) error {
	var e entry
	if err := json.Unmarshal(description, &e); err != nil {
		return err
	}
	from, to := e.Offsets[0], e.Offsets[1]
	if from < 0 || from > to || to > int64(len(data)) || to-from > *unclaimed {
		return fmt.Errorf("%w, or its tensors overlap", stored.ErrCutOff)
	}
	*unclaimed -= to - from
	size, isFloat := map[string]int{"F64": 8, "F32": 4, "F16": 2, "BF16": 2}[e.Dtype]
	if !isFloat {
		if f.Unread == nil {
			f.Unread = map[string]string{}
		}
		f.Unread[name] = e.Dtype
		return nil
	}
	count := int64(1)
	for _, n := range e.Shape {
		count = stored.Times(count, int64(max(n, 0)))
	}
	if count*int64(size) != to-from {
		return fmt.Errorf("its shape %v does not fit its %d bytes", e.Shape, to-from)
	}
	t := Tensor{Shape: e.Shape, Values: make([]float64, count), Single: size < 8}
	if e.Dtype == "BF16" {
		for i := range t.Values {
			t.Values[i] = float64(math.Float32frombits(uint32(binary.LittleEndian.Uint16(data[from+2*int64(i):])) <<
				16))
		}
	} else {
		stored.Type{Kind: stored.Float, Size: size}.Decode(t.Values, data[from:to])
	}
	f.Tensors[name] = t
	return nil
}
