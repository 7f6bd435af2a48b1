// Package choice finds the variable, array or column that a user means by a name.
package choice

import (
	"errors"
	"fmt"
	"path"
	"strings"
)

// ErrWhich marks the errors that naming a variable would mend.
var ErrWhich = errors.New("choose a variable")

// A List has some candidates, and finds each in a time that does not grow with their number.
type List[C any] struct {
	candidates []C
	names      []string
	// byEnding has the places of the candidates by the last part of their names, in lower case.
	byEnding map[string][]int
}

// Among returns the list of some candidates.
func Among[C any](candidates []C, nameOf func(C) string) List[C] {
	l := List[C]{candidates: candidates, byEnding: map[string][]int{}}
	for i, c := range candidates {
		l.names = append(l.names, nameOf(c))
		l.byEnding[ending(nameOf(c))] = append(l.byEnding[ending(nameOf(c))], i)
	}
	return l
}

func ending(name string) string { return strings.ToLower(path.Base(name)) }

// Names returns those of the candidates.
func (l List[C]) Names() []string { return l.names }

// Choose returns the one that is wanted, or the only one if none is.
// Its case and its group need not be given if that leaves no doubt.
func (l List[C]) Choose(wanted string) (chosen C, err error) {
	if wanted == "" && len(l.candidates) == 1 {
		return l.candidates[0], nil
	}
	alike := l.byEnding[ending(wanted)]
	for _, matches := range []func(name string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return strings.EqualFold(name, wanted) },
		func(name string) bool { return strings.HasSuffix(name, "/"+wanted) },
	} {
		var found []int
		for _, i := range alike {
			if wanted != "" && matches(l.names[i]) {
				found = append(found, i)
			}
		}
		if len(found) == 1 {
			return l.candidates[found[0]], nil
		}
	}
	if len(l.names) == 1 && l.names[0] == "" {
		return chosen, fmt.Errorf("there is no variable %q, since the file is a single array without a name", wanted)
	}
	absent := wanted != "" && (alike == nil || strings.Contains(wanted, "/"))
	return chosen, &failure{wanted, l.names, absent}
}

// IsAbsent reports whether an error says that no candidate is the one that was wanted.
func IsAbsent(err error) bool {
	f, isFailure := errors.AsType[*failure](err)
	return isFailure && f.absent
}

type failure struct {
	wanted string
	names  []string
	absent bool
}

func (f *failure) Unwrap() error { return ErrWhich }

func (f *failure) Error() string {
	const mostListed = 50
	var names []string
	for _, name := range f.names[:min(len(f.names), mostListed)] {
		names = append(names, fmt.Sprintf("%.60q", name))
	}
	if len(f.names) > mostListed {
		names = append(names, fmt.Sprint("and ", len(f.names)-mostListed, " more"))
	}
	if f.wanted == "" {
		return fmt.Sprintf("there are several variables, %s: %v", strings.Join(names, ", "), ErrWhich)
	}
	return fmt.Sprintf("there is no single variable %q among %s: %v", f.wanted, strings.Join(names, ", "), ErrWhich)
}
