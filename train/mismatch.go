package train

import (
	"fmt"
	"regexp"
	"strings"
)

// A checkpoint knows its settings by texts that must never change.
// Some are not fit to be read, and are put into words here.

// mismatch says how a setting of a checkpoint differs from this run's.
func mismatch(name, then, now string) string {
	inWords := func(text string) string {
		switch {
		case text == "":
			return "unset"
		case name == "optimizer":
			return optimizerInWords(text)
		case name == "schedule":
			return scheduleInWords(text)
		case strings.HasPrefix(name, "parameter group"):
			return groupInWords(text)
		}
		return text
	}
	if inWords(then) == inWords(now) {
		return fmt.Sprintf("its %s is %s too, but goes on differently", name, inWords(now))
	}
	return fmt.Sprintf("its %s is %s, not %s", name, inWords(then), inWords(now))
}

// scheduleInWords drops the hash of the rates, which follows the first of them.
func scheduleInWords(description string) string {
	start, _, _ := strings.Cut(description, " (")
	return "a rate " + start
}

var groupDescription = regexp.MustCompile(`^\[(.*?)\] by (.*) (from \S+ \(\w+\))$`)

func groupInWords(description string) string {
	parts := groupDescription.FindStringSubmatch(description)
	if parts == nil {
		return description
	}
	return fmt.Sprintf("%s by %s at %s", parts[1], optimizerInWords(parts[2]), scheduleInWords(parts[3]))
}

// optimizerInWords takes a description from methodOf.
func optimizerInWords(description string) string {
	var r rule
	_, err := fmt.Sscan(description, &r.Adaptive, &r.Beta1, &r.Beta2, &r.Epsilon, &r.Coupled, &r.Decoupled)
	switch {
	case err != nil:
		// That of a Custom one is its type, and then its fields as JSON.
		kind, fields, _ := strings.Cut(description, "{")
		fields = strings.NewReplacer(`"`, "", "{", "", "}", "", ":", " ", ",", ", ").Replace(fields)
		if fields == "" {
			return kind
		}
		return fmt.Sprintf("%s (%s)", kind, fields)
	case !r.Adaptive:
		return fmt.Sprintf("SGD (momentum %v, weight decay %v)", r.Beta1, r.Coupled)
	}
	kind := "Adam"
	if r.Decoupled > 0 {
		kind = "AdamW"
	}
	return fmt.Sprintf("%s (betas %v and %v, epsilon %v, weight decay %v)",
		kind, r.Beta1, r.Beta2, r.Epsilon, r.Coupled+r.Decoupled)
}
