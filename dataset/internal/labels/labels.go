// Package labels reads the classes of samples, and joins them to the samples by their coordinates.
package labels

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/sphaera/sphaera/dataset/internal/axis"
	"github.com/sphaera/sphaera/dataset/internal/cf"
	"github.com/sphaera/sphaera/dataset/internal/choice"
	"github.com/sphaera/sphaera/dataset/internal/tabular"
	"github.com/sphaera/sphaera/internal/calendar"
	"github.com/sphaera/sphaera/internal/codec/idx"
	"github.com/sphaera/sphaera/internal/codec/stored"
	"github.com/sphaera/sphaera/internal/codec/table"
	"github.com/sphaera/sphaera/internal/permute"
)

// Labels are those of a file, with what else it says about each, such as its time.
type Labels struct {
	Names []string
	keys  []axis.Column
}

// A Request says which labels to read.
type Request struct {
	// Variable names the array or column, if there are several.
	Variable string
	// Count is how many are expected. The file may have another number.
	Count int
	// Samples has the coordinates that keys could belong to.
	Samples []Samples
	Dates   calendar.Order
}

// FromIDX reads labels in the format of MNIST.
func FromIDX(stream *bufio.Reader) (l Labels, err error) {
	_, classes, err := idx.Read(stream, 1)
	for _, class := range classes {
		l.Names = append(l.Names, strconv.Itoa(int(class)))
	}
	return l, err
}

var labelName = regexp.MustCompile(`(?i)^(?:label|class)$`)

// FromTable reads a table with a row for each sample, and perhaps titles and a header.
func FromTable(text io.Reader, r Request) (l Labels, err error) {
	isKey := func(name string) bool { return couldBeKey(name, r.Samples) }
	all, err := table.ParseWords(text, r.Count, func(name string) bool {
		isWanted := r.Variable != "" && strings.EqualFold(name, r.Variable) && !strings.ContainsAny(name, "0123456789")
		return labelName.MatchString(name) || isKey(name) || isWanted
	})
	if err != nil {
		return l, err
	}
	columns := all
	for _, unlikely := range []func(table.Words) bool{
		func(c table.Words) bool { return tabular.NamesIndex(c.Name) || isKey(c.Name) },
		func(c table.Words) bool { return !labelName.MatchString(c.Name) },
	} {
		likely := slices.DeleteFunc(slices.Clone(columns), unlikely)
		if r.Variable == "" && len(likely) > 0 {
			columns = likely
		}
	}
	column, err := choice.Among(columns, func(c table.Words) string { return c.Name }).Choose(r.Variable)
	if err := cmp.Or(err, column.Err); err != nil {
		return l, err
	}
	l.Names = column.Cells
	keys := slices.DeleteFunc(all, func(c table.Words) bool { return c.Name == column.Name || !isKey(c.Name) })
	l.keys, err = keysOfColumns(keys, r.Dates)
	return l, err
}

// FromArrays reads an array of whole numbers or of texts.
func FromArrays(contents *stored.File, r Request) (l Labels, err error) {
	candidates := slices.DeleteFunc(slices.Clone(contents.Variables), func(v *stored.Variable) bool {
		isAxis := len(v.Axes) > 0 && v.Axes[0].Name == v.Name && v.Name != ""
		return v.Len() != int64(r.Count) || isAxis || cf.RoleOf(v) != stored.NoRole
	})
	if r.Variable != "" || len(candidates) == 0 {
		candidates = slices.Concat(contents.Variables, contents.Texts)
	}
	if len(candidates) == 0 {
		return l, errors.New("the file has no variable")
	}
	v, err := choice.Among(candidates, cf.NameOf).Choose(r.Variable)
	if err != nil {
		return l, err
	}
	if v.Len() != int64(r.Count) && len(v.Axes) != 1 || v.Len() > axis.MaxLen || v.Type.Kind == stored.Complex {
		return l, fmt.Errorf("there are %d labels for %d samples: each needs one whole number", v.Len(), r.Count)
	}
	l.Names, err = namesIn(v)
	if err != nil {
		return l, err
	}
	s, err := cf.NewCatalog(contents).StackOf(v, permute.Identity(len(v.Axes)))
	if err == nil && len(l.Names) == s.Len() {
		l.keys = keysOfAxes(&s)
	}
	return l, err
}

func namesIn(v *stored.Variable) (names []string, err error) {
	if v.Strings != nil {
		names, err = v.Strings()
		for i, name := range names {
			names[i] = norm.NFC.String(strings.TrimSpace(name))
			if names[i] == "" {
				return nil, fmt.Errorf("label %d is empty", i)
			}
		}
		return names, err
	}
	values, err := cf.ReadAll(cf.Physical(v, nil), v.Len())
	for i, value := range values {
		names = append(names, strconv.FormatFloat(value+0, 'f', -1, 64))
		if err == nil && value != math.Trunc(value) {
			err = fmt.Errorf("label %d is %v, where a class needs a whole number", i, value)
		}
	}
	return names, err
}
