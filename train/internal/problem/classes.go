package problem

import (
	"cmp"
	"errors"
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
	return slices.SortedFunc(maps.Keys(classes), func(a, b string) int {
		return cmp.Or(cmp.Compare(value(a), value(b)), cmp.Compare(a, b))
	})
}

const mostListed = 20

// listed quotes the first few classes, each with a remark if there is a function for those.
func listed(classes []string, remark func(i int) string) string {
	var parts []string
	for i, class := range classes[:min(len(classes), mostListed)] {
		parts = append(parts, fmt.Sprintf("%.40q", class))
		if remark != nil {
			parts[i] += " (" + remark(i) + ")"
		}
	}
	if len(classes) > mostListed {
		parts = append(parts, fmt.Sprint("and ", len(classes)-mostListed, " more"))
	}
	return strings.Join(parts, ", ")
}

var meansMissing = regexp.MustCompile(`(?i)^(?:n/?a|n\.a\.?|null|nil|none|missing|unknown|unlabell?ed|undefined|` +
	`<na>|#[a-z/0]+[!?]|\?+|-+|\.|-9{2,}(?:\.9+)?)$`)

// folded also loses the width of letters, and raised digits, which may or may not matter.
func folded(class string) string { return cases.Fold().String(norm.NFKC.String(class)) }

// ErrDoubtfulLabels marks labels that may not be the classes that the user meant.
var ErrDoubtfulLabels = errors.New("if they are classes, say so")

// checkClasses takes the number of labels that the classes were found among.
func checkClasses(classes []string, labels int) error {
	var missing, alike []string
	spellings := map[string]int{}
	for _, class := range classes {
		spellings[folded(class)]++
	}
	for _, class := range classes {
		if meansMissing.MatchString(class) {
			missing = append(missing, class)
		}
		if spellings[folded(class)] > 1 {
			alike = append(alike, class)
		}
	}
	switch {
	case alike != nil:
		return fmt.Errorf("the labels %s differ only in case or in the shape of a letter: spell them alike, or %w",
			quoted(alike), ErrDoubtfulLabels)
	case missing != nil:
		return fmt.Errorf("the labels %s may stand for none: mark them as unlabelled, or %w",
			quoted(missing), ErrDoubtfulLabels)
	case lookContinuous(classes, labels):
		return fmt.Errorf("the labels look continuous, with %d different numbers among %d: group them, or %w",
			len(classes), labels, ErrDoubtfulLabels)
	}
	return nil
}

func lookContinuous(classes []string, labels int) bool {
	const few, leastPerClass = 10, 3
	fractions := false
	for _, class := range classes {
		value, err := strconv.ParseFloat(strings.Replace(class, ",", ".", 1), 64)
		if err != nil {
			return false
		}
		fractions = fractions || value != math.Trunc(value)
	}
	return len(classes) > few && (fractions || len(classes) > labels/leastPerClass)
}

// describeClasses takes each class's share of the training data, and a remark on it.
func (p *Prepared) describeClasses(shares []float64, labels int, remark func(i int) string) error {
	classes := p.scheme.layout.Classes
	p.data.Notef("The classes are %s.", listed(classes, remark))
	var absent []string
	for i, class := range classes {
		if shares[i] == 0 {
			absent = append(absent, class)
		}
	}
	if absent != nil {
		p.data.Notef("These are absent from training, so they count as errors: %s.", quoted(absent))
	}
	if p.data.Source.LiteralLabels || p.origin.Earlier {
		return nil
	}
	return checkClasses(classes, labels)
}
