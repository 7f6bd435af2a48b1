// Package zarr reads local Zarr folders of versions 2 and 3, with the names of axes where xarray puts them.
package zarr

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sphaera/sphaera/internal/codec/stored"
)

// Format knows a folder by the metadata at its top, which is that of a group or of one array.
var Format = stored.Format{
	Holds: func(s stored.Source) bool {
		return s.ReaderAt == nil &&
			(exists(s.Path, "zarr.json") || exists(s.Path, ".zgroup") || exists(s.Path, ".zarray"))
	},
	Open: func(s stored.Source) (*stored.File, error) {
		r := &reader{file: &stored.File{}, axes: map[stored.Axis]int{}}
		return r.file, r.visit(s.Path, "")
	},
}

func exists(folder, name string) bool {
	_, err := os.Stat(filepath.Join(folder, name))
	return err == nil
}

type reader struct {
	file *stored.File
	// axes numbers those of one name and length alike.
	axes map[stored.Axis]int
}

// metadata has the fields of both versions.
type metadata struct {
	Version    int                        `json:"zarr_format"`
	Shape      []int                      `json:"shape"`
	Fill       json.RawMessage            `json:"fill_value"`
	Attributes map[string]json.RawMessage `json:"attributes"`

	Dtype      json.RawMessage `json:"dtype"`
	Chunks     []int           `json:"chunks"`
	Order      string          `json:"order"`
	Separator  string          `json:"dimension_separator"`
	Compressor *codec          `json:"compressor"`
	Filters    []codec         `json:"filters"`

	Kind         string            `json:"node_type"`
	DataType     json.RawMessage   `json:"data_type"`
	Grid         codec             `json:"chunk_grid"`
	Keys         codec             `json:"chunk_key_encoding"`
	Codecs       []codec           `json:"codecs"`
	Dimensions   []string          `json:"dimension_names"`
	Transformers []json.RawMessage `json:"storage_transformers"`
}

// pythonNumber finds the bare words that Python's json module writes, and JSON does not have.
var pythonNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// readJSON leaves into alone if there is no such file.
func readJSON[Into any](folder, name string, into *Into) (found bool, err error) {
	const mostBytes = 64 << 20
	raw, err := readFile(filepath.Join(folder, name), mostBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = json.Unmarshal(pythonNumber.ReplaceAllFunc(raw, func(word []byte) []byte {
			if word[0] == '"' {
				return word
			}
			return fmt.Appendf(nil, "%q", word)
		}), into)
	}
	if err != nil {
		return false, fmt.Errorf("%s is damaged: %w", filepath.Join(filepath.Base(folder), name), err)
	}
	return true, nil
}

func readFile(path string, mostBytes int64) ([]byte, error) {
	// Opening a pipe would wait for a writer.
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > mostBytes {
		return nil, fmt.Errorf("it is not a regular file of up to %d bytes", mostBytes)
	}
	return os.ReadFile(path)
}

// visit adds the array in a folder, or all that lie in the group there.
func (r *reader) visit(folder, name string) error {
	const deepest = 16
	var m metadata
	third, err := readJSON(folder, "zarr.json", &m)
	isArray := m.Kind == "array"
	if !third && err == nil {
		isArray, err = readJSON(folder, ".zarray", &m)
		_, attributesErr := readJSON(folder, ".zattrs", &m.Attributes)
		err = errors.Join(err, attributesErr)
	}
	switch {
	case err != nil:
		return err
	case isArray:
		if err := r.addArray(folder, name, m); err != nil {
			return fmt.Errorf("the array %q: %w", name, err)
		}
		return nil
	case !third && !exists(folder, ".zgroup") || strings.Count(name, "/") > deepest:
		return nil
	case name == "":
		r.file.Attributes = attributesOf(m.Attributes)
	}
	entries, err := os.ReadDir(folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		if entries[i].IsDir() {
			err = r.visit(filepath.Join(folder, entries[i].Name()), path.Join(name, entries[i].Name()))
		}
	}
	return err
}

// attributesOf keeps the texts and the numbers.
func attributesOf(raw map[string]json.RawMessage) map[string]stored.Attribute {
	attributes := map[string]stored.Attribute{}
	for name, value := range raw {
		var text string
		var numbers []float64
		if !strings.HasPrefix(string(value), "[") && json.Unmarshal(value, &text) != nil {
			value = fmt.Appendf(nil, "[%s]", value)
		}
		switch {
		case text != "":
			attributes[name] = stored.Attribute{Text: text}
		case json.Unmarshal(value, &numbers) != nil || len(numbers) == 0:
		case strings.ContainsAny(string(value), ".eE"):
			attributes[name] = stored.Attribute{Numbers: numbers, Type: stored.Float64}
		default:
			attributes[name] = stored.Attribute{Numbers: numbers, Type: stored.Type{Kind: stored.Signed, Size: 8}}
		}
	}
	return attributes
}
