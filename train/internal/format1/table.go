package format1

import (
	"encoding/csv"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/sphaera/sphaera/internal/codec/idx"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/codec/table"
)

// InRowOrder implements [problem.Positions].
//
// Format 1 took a table's fields in the order of their first rows, and its labels only told them apart.
// A copy gets that from today's reader, since its labels are times that count the fields in that order.
func (Positions) InRowOrder(paths ...*string) (remove func(), err error) {
	folder, err := os.MkdirTemp("", "sphaera-table-")
	if err != nil {
		return func() {}, err
	}
	remove = func() { _ = os.RemoveAll(folder) } // the system clears what is left there
	for i, path := range paths {
		t := tableIn(*path)
		if t == nil {
			continue
		}
		*path = filepath.Join(folder, strconv.Itoa(i)+"-"+filepath.Base(*path))
		if err := writeInRowOrder(*path, t); err != nil {
			return remove, err
		}
	}
	return remove, nil
}

// tableIn returns nil unless a file is a table with labels. Whatever is wrong with any other is for its reader to say.
func tableIn(path string) *table.Table {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }() // it was only read
	text, err := idx.Decompressed(file)
	if err != nil {
		return nil
	}
	t, err := table.Parse(text, info.Size())
	if err != nil || !slices.ContainsFunc(t.Columns, isLabel) {
		return nil
	}
	return t
}

func isLabel(c *table.Column) bool { return c.Label }

// fieldsOf numbers the rows' fields in the order in which they first come.
func fieldsOf(t *table.Table) []int32 {
	fields := make([]int32, t.Rows)
	for _, c := range t.Columns {
		numbers := map[[2]int32]int32{}
		for row := 0; row < t.Rows && c.Label; row++ {
			key := [2]int32{fields[row], c.Codes[row]}
			if _, known := numbers[key]; !known {
				numbers[key] = int32(len(numbers))
			}
			fields[row] = numbers[key]
		}
	}
	return fields
}

func writeInRowOrder(path string, t *table.Table) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w, cells := csv.NewWriter(file), make([]string, len(t.Columns))
	// Without a header, columns go by their numbers. So each keeps its place.
	hasHeader := false
	for i, c := range t.Columns {
		cells[i] = c.Name
		hasHeader = hasHeader || c.Name != strconv.Itoa(i+1) || c.Role != stored.NoRole
		if c.Label {
			cells[i] = "timestamp " + strconv.Itoa(i)
		}
	}
	if hasHeader {
		err = w.Write(cells)
	}
	for row, field := range fieldsOf(t) {
		for i, c := range t.Columns {
			cells[i] = cellOf(c, row, field)
		}
		if err == nil {
			err = w.Write(cells)
		}
	}
	w.Flush()
	return errors.Join(err, w.Error(), file.Close())
}

func cellOf(c *table.Column, row int, field int32) string {
	value := c.Values[c.Place(row)]
	switch {
	case c.Label:
		return time.Unix(int64(field), 0).UTC().Format(time.DateTime)
	case math.IsNaN(value):
		return "NaN"
	}
	// With an exponent, no reader takes a point to group thousands.
	return strconv.FormatFloat(value, 'e', -1, 64)
}
