package task

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// sortedClasses puts numbers by their value, and before words.
func sortedClasses(classes map[string]int) []string {
	value := func(name string) float64 {
		if v, err := strconv.ParseFloat(name, 64); err == nil {
			return v
		}
		return math.Inf(1)
	}
	return slices.SortedFunc(maps.Keys(classes), func(a, b string) int { return cmp.Or(cmp.Compare(value(a), value(b)), cmp.Compare(a, b)) })
}

const mostListed = 20

// listed quotes the first few classes, each with a remark if there is a function for those.
func listed(classes []string, remark func(i int) string) string {
	var parts []string
	for i, class := range classes[:min(len(classes), mostListed)] {
		if parts = append(parts, fmt.Sprintf("%.40q", class)); remark != nil {
			parts[i] += " (" + remark(i) + ")"
		}
	}
	if len(classes) > mostListed {
		parts = append(parts, fmt.Sprint("and ", len(classes)-mostListed, " more"))
	}
	return strings.Join(parts, ", ")
}

var meansMissing = regexp.MustCompile(`(?i)^(?:n/?a|n\.a\.?|null|nil|none|missing|unknown|unlabell?ed|undefined|<na>|#[a-z/0]+[!?]|\?+|-+|\.|-9{2,}(?:\.9+)?)$`)

// folded also loses the width of letters, and raised digits, which may or may not matter.
func folded(class string) string { return cases.Fold().String(norm.NFKC.String(class)) }

// doubtsAbout warns of classes that may not be what the user meant. shares has how much of the training data each is.
func doubtsAbout(classes []string, labels int, shares []float64) (doubts []string) {
	var missing, absent, alike []string
	numbers, fractions, byFolded := 0, 0, map[string][]string{}
	for i, class := range classes {
		if meansMissing.MatchString(class) {
			missing = append(missing, class)
		}
		if shares[i] == 0 {
			absent = append(absent, class)
		}
		if value, err := strconv.ParseFloat(strings.Replace(class, ",", ".", 1), 64); err == nil {
			if numbers++; value != math.Trunc(value) {
				fractions++
			}
		}
		byFolded[folded(class)] = append(byFolded[folded(class)], class)
	}
	for _, class := range classes {
		if len(byFolded[folded(class)]) > 1 {
			alike = append(alike, class)
		}
	}
	for _, doubt := range []struct {
		classes []string
		text    string
	}{
		{alike, "these differ only in case or in the shape of a letter, and are separate classes"},
		{missing, "these may stand for a missing label, and are classes like any other"},
		{absent, "these are absent from training, so they cannot be learnt"},
	} {
		if doubt.classes != nil {
			doubts = append(doubts, fmt.Sprintf("Warning: %s: %s.", doubt.text, listed(doubt.classes, nil)))
		}
	}
	const few = 10
	if numbers == len(classes) && len(classes) > few && (fractions > 0 || len(classes) > labels/3) {
		doubts = append(doubts, fmt.Sprintf("Warning: the labels look continuous, with %d different numbers among %d, and each is a class of its own.", len(classes), labels))
	}
	return doubts
}
