package job

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// difference says in words how one setting of a checkpoint differs from a run's. Some are stored as lists or as JSON.
func difference(name, then, now string) error {
	var was, is map[string]json.RawMessage
	if json.Unmarshal([]byte(then), &was) == nil && json.Unmarshal([]byte(now), &is) == nil {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
		slices.Sort(keys)
		for _, key := range keys {
			if string(was[key]) != string(is[key]) {
				name = "setting of " + strings.ReplaceAll(key, "_", " ")
				then = string(was[key])
				now = string(is[key])
				break
			}
		}
	}
	return fmt.Errorf("its %s is %s, not %s", name, inWords(then), inWords(now))
}

var punctuation = strings.NewReplacer(
	"} {", ", ", "},{", ", ", "],[", "; ",
	"[", "", "]", "", "{", "", "}", "", `"`, "", ":", " ", ",", ", ",
)

// inWords drops the punctuation of a stored list.
func inWords(stored string) string {
	if strings.ContainsAny(stored, "[{") {
		stored = strings.Join(strings.Fields(punctuation.Replace(stored)), " ")
	}
	return cmp.Or(stored, "unset")
}

func (t *trainer) describeInWords() string {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(t.Job)) {
		settings = append(settings, name+": "+inWords(t.Job[name]))
	}
	return strings.Join(settings, "; ")
}
