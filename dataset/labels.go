package dataset

import (
	"errors"
	"fmt"
	"slices"

	"github.com/sphaera/sphaera/dataset/internal/labels"
	"github.com/sphaera/sphaera/internal/codec/idx"
)

// ReadLabels reads the class of each of count samples, as text. The file is IDX labels, an array of whole numbers or
// texts, or a table with a row for each sample and perhaps titles and a header. The variable names the array or column,
// if there are several. The labels go by position: see [Fields.Labels].
func ReadLabels(path, variable string, count int) ([]string, error) {
	l, err := readLabels(path, labels.Request{Variable: variable, Count: count})
	if err == nil && len(l.Names) != count {
		return nil, errLabelCount(path, len(l.Names), count)
	}
	return l.Names, err
}

func errLabelCount(path string, labels, samples int) error {
	return fmt.Errorf("%s: there are %d labels for %d samples", path, labels, samples)
}

// Labels reads a label, as [ReadLabels] does, for each sample along some axes of [Fields.Shape], row by row.
//
// If the file gives the coordinates of such an axis, in a column or an axis of that name, or as dates or an "id", the
// labels are joined on those keys, whose names it also returns. It is then an error if a sample has no label, or two
// that differ. Otherwise they go by position, and are for the samples either before or after any selection.
func (f *Fields) Labels(path, variable string, along ...int) (names, keys []string, err error) {
	request := labels.Request{Variable: variable, Dates: f.orEmpty().dates.order()}
	for i, k := range along {
		if k < 0 || k >= len(f.Shape()) || slices.Contains(along[:i], k) {
			return nil, nil, fmt.Errorf("dataset: fields of shape %v have no axes %v", f.Shape(), along)
		}
		request.Samples = append(request.Samples, f.samplesAlong(k))
	}
	selected, whole := labels.Counts(request.Samples)
	request.Count = whole
	l, err := readLabels(path, request)
	if err != nil && selected != whole {
		request.Count = selected
		l, err = readLabels(path, request)
	}
	if err != nil {
		return nil, nil, err
	}
	names, keys, err = l.JoinedTo(request.Samples)
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	case keys != nil:
		return names, keys, nil
	case len(l.Names) == whole:
		return l.Selected(request.Samples), nil, nil
	case len(l.Names) == selected:
		return l.Names, nil, nil
	}
	return nil, nil, errLabelCount(path, len(l.Names), selected)
}

func readLabels(path string, request labels.Request) (l labels.Labels, err error) {
	source, err := openFile(path)
	if err == nil {
		l, err = labelsIn(source, request)
		err = errors.Join(err, source.Close())
	}
	if err != nil {
		return labels.Labels{}, fmt.Errorf("%s: %w", path, err)
	}
	return l, nil
}

func labelsIn(source *file, request labels.Request) (labels.Labels, error) {
	if source.arrays != nil {
		return labels.FromArrays(source.arrays, request)
	}
	stream, err := source.stream()
	switch {
	case err != nil:
		return labels.Labels{}, err
	case idx.Holds(stream):
		return labels.FromIDX(stream)
	}
	return labels.FromTable(&textLimit{stream: stream, known: source.Size}, request)
}
