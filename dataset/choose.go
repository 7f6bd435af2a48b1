package dataset

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// choose returns the only candidate, or the one that is wanted. Its case and its group need not be given if that leaves no doubt.
func choose[C any](candidates []C, nameOf func(C) string, wanted string) (chosen C, err error) {
	for _, matches := range []func(name string) bool{
		func(name string) bool { return wanted == "" || name == wanted },
		func(name string) bool { return wanted != "" && strings.EqualFold(name, wanted) },
		func(name string) bool { return strings.HasSuffix(name, "/"+wanted) },
	} {
		if found := slices.DeleteFunc(slices.Clone(candidates), func(c C) bool { return !matches(nameOf(c)) }); len(found) == 1 {
			return found[0], nil
		}
	}
	failure := &choiceError{wanted: wanted, absent: wanted != ""}
	for _, c := range candidates {
		failure.names = append(failure.names, nameOf(c))
		failure.absent = failure.absent && !strings.EqualFold(path.Base(nameOf(c)), wanted)
	}
	if slices.Equal(failure.names, []string{""}) {
		return chosen, fmt.Errorf("there is no variable %q, since the file is a single array without a name", wanted)
	}
	return chosen, failure
}

// A choiceError has the variables that could be chosen. absent says that none is the one that was wanted.
type choiceError struct {
	wanted string
	names  []string
	absent bool
}

func (e *choiceError) Unwrap() error { return ErrWhichVariable }

func (e *choiceError) Error() string {
	const mostListed = 50
	var names []string
	for _, name := range e.names[:min(len(e.names), mostListed)] {
		names = append(names, fmt.Sprintf("%.60q", name))
	}
	if len(e.names) > mostListed {
		names = append(names, fmt.Sprint("and ", len(e.names)-mostListed, " more"))
	}
	if e.wanted == "" {
		return fmt.Sprintf("there are several variables, %s: %v", strings.Join(names, ", "), ErrWhichVariable)
	}
	return fmt.Sprintf("there is no single variable %q among %s: %v", e.wanted, strings.Join(names, ", "), ErrWhichVariable)
}
