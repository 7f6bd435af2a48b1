package dataset

import (
	"bufio"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/sphaera/sphaera/internal/stored"
	"github.com/sphaera/sphaera/internal/table"
)

// ReadLabels reads the class of each of count samples, as text. The file is IDX labels,
// a NetCDF or NumPy array of whole numbers, or a table with a row for each sample and perhaps a
// header. The variable names the array or column, if there are several.
func ReadLabels(path, variable string, count int) ([]string, error) {
	source, err := openFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	labels, err := labelsOf(source, variable, count)
	if err == nil && len(labels) != count {
		err = fmt.Errorf("there are %d labels for %d samples", len(labels), count)
	}
	if err = errors.Join(err, source.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return labels, nil
}

var labelName = regexp.MustCompile(`(?i)^(?:label|class)$`)

func labelsOf(source *file, variable string, count int) ([]string, error) {
	if source.arrays != nil {
		return labelsOfArrays(source.arrays.Variables, variable, count)
	}
	stream, err := source.stream()
	if err != nil {
		return nil, err
	}
	if isIDX(stream) {
		_, classes, err := readIDX(stream, 1)
		labels := make([]string, len(classes))
		for i, class := range classes {
			labels[i] = strconv.Itoa(int(class))
		}
		return labels, err
	}
	columns, err := table.ParseWords(&textLimit{stream: stream, known: source.Size}, count)
	if err != nil {
		return nil, err
	}
	if likely := slices.DeleteFunc(slices.Clone(columns), func(c table.Words) bool { return indexName.MatchString(c.Name) }); variable == "" && len(likely) > 0 {
		columns = likely
	}
	if likely := slices.DeleteFunc(slices.Clone(columns), func(c table.Words) bool { return !labelName.MatchString(c.Name) }); variable == "" && len(likely) == 1 {
		columns = likely
	}
	column, err := choose(columns, func(c table.Words) string { return c.Name }, variable)
	if err != nil {
		return nil, err
	}
	return column.Cells, column.Err
}

func labelsOfArrays(all []*stored.Variable, variable string, count int) ([]string, error) {
	candidates := slices.DeleteFunc(slices.Clone(all), func(v *stored.Variable) bool {
		return v.Len() != int64(count) || len(v.Axes) > 0 && v.Axes[0].Name == v.Name && v.Name != "" || roleOf(v) != stored.NoRole
	})
	if variable != "" || len(candidates) == 0 {
		candidates = all
	}
	if len(candidates) == 0 {
		return nil, errors.New("the file has no numeric variable")
	}
	v, err := choose(candidates, nameOf, variable)
	if err != nil {
		return nil, err
	}
	if v.Len() != int64(count) || v.Type.Kind == stored.Complex {
		return nil, fmt.Errorf("there are %d labels for %d samples: each needs one whole number", v.Len(), count)
	}
	values, err := readAll(physical(v, nil), v.Len())
	labels := make([]string, count)
	for i, value := range values {
		if labels[i] = strconv.FormatFloat(value+0, 'f', -1, 64); err == nil && value != math.Trunc(value) {
			err = fmt.Errorf("label %d is %v, where a class needs a whole number", i, value)
		}
	}
	return labels, err
}

func isIDX(stream *bufio.Reader) bool {
	start, _ := stream.Peek(3)
	return len(start) == 3 && start[0] == 0 && start[1] == 0 && start[2] >= 0x08 && start[2] <= 0x0e
}
