package album

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

var splitName = regexp.MustCompile(`(?i)^(?:train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)(?:[-_ ]?set)?$`)

// Subfolders returns the name of the outermost one that each picture is in, which is its class.
func (a *Album) Subfolders() (classes []string, err error) {
	var loose string
	for _, e := range a.Entries {
		class, _, inFolder := strings.Cut(e.within, "/")
		if inFolder {
			classes = append(classes, class)
		} else {
			loose = cmp.Or(loose, e.Path)
		}
	}
	switch {
	case classes == nil:
		return nil, errors.New("the pictures have no classes: give a folder with a subfolder for each, " +
			"or a file of labels")
	case loose != "":
		return nil, fmt.Errorf("%s has no class: move it into the subfolder of one, or away", loose)
	case !slices.ContainsFunc(classes, func(class string) bool { return !splitName.MatchString(class) }):
		return nil, fmt.Errorf("the subfolders, such as %q, are parts of a split and no classes: "+
			"give the one for training",
			classes[0])
	}
	return classes, nil
}

// Spellings returns the ways in which a table may name the pictures.
func (a *Album) Spellings() [][]string {
	spellings := make([][]string, 5)
	for _, e := range a.Entries {
		stem := path.Base(e.Stem())
		asNumber := cmp.Or(strings.TrimLeft(stem, "0"), "0")
		for i, name := range []string{e.Name, e.within, path.Base(e.within), stem, asNumber} {
			spellings[i] = append(spellings[i], name)
		}
	}
	return spellings
}

var maskSuffix = regexp.MustCompile(`(?i)[-_.](?:mask|labels?|seg|gt)$`)

// Partners returns the place among some candidates of the one that has each picture's stem. Subfolders count if the
// pictures need them to be told apart. A candidate's stem may go on with a word such as "_mask".
func Partners(pictures, candidates []Entry) (places []int, err error) {
	withoutFolders := func(e Entry) string { return path.Base(e.Stem()) }
	keyOf := withoutFolders
	if _, _, clash := FirstClash(pictures, withoutFolders); clash {
		keyOf = Entry.Stem
	}
	if a, b, clash := FirstClash(pictures, keyOf); clash {
		return nil, fmt.Errorf("%s and %s have one stem, so they cannot be paired by it: rename one", a.Path, b.Path)
	}
	exact, suffixed := map[string][]int{}, map[string][]int{}
	for i, e := range candidates {
		exact[keyOf(e)] = append(exact[keyOf(e)], i)
		short := maskSuffix.ReplaceAllString(keyOf(e), "")
		suffixed[short] = append(suffixed[short], i)
	}
	for _, e := range pictures {
		found := exact[keyOf(e)]
		if found == nil {
			found = suffixed[keyOf(e)]
		}
		switch {
		case found == nil:
			return nil, fmt.Errorf("no picture has the stem of %s: add %s.png, or move that picture away",
				e.Path, keyOf(e))
		case len(found) > 1:
			return nil, fmt.Errorf("both %s and %s have the stem of %s: move one away",
				candidates[found[0]].Path, candidates[found[1]].Path, e.Path)
		}
		places = append(places, found[0])
	}
	return places, nil
}

// FirstClash finds two entries with one key.
func FirstClash(entries []Entry, keyOf func(Entry) string) (a, b Entry, found bool) {
	seen := map[string]int{}
	for i, e := range entries {
		if earlier, twice := seen[keyOf(e)]; twice {
			return entries[earlier], e, true
		}
		seen[keyOf(e)] = i
	}
	return a, b, false
}
