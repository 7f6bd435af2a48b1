package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sphaera/sphaera/train/models"
	"github.com/sphaera/sphaera/train/task"
)

// parserVars has the values that the parser itself needs.
func parserVars() kong.Vars {
	var names []string
	for _, t := range task.All() {
		names = append(names, t.Describe().Name)
	}
	return kong.Vars{"version": version(), "task_names": strings.Join(names, ",")}
}

// helpOfFlag fills in the parts that follow from the lists of grids, tasks and models.
// As the parser's variables they would slow every start, since it scans each of those once for every flag.
func helpOfFlag(flag *kong.Value) string {
	var tasks, families []string
	for _, t := range task.All() {
		tasks = append(tasks, fmt.Sprintf("%s (%s)", t.Describe().Name, t.Describe().Help))
	}
	for _, f := range models.All() {
		families = append(families, fmt.Sprintf("%s (%s)", f.Describe().Name, f.Describe().Help))
	}
	return strings.NewReplacer(
		"{grids}", gridNames(),
		"{tasks}", strings.Join(tasks, ", "),
		"{embedded_tasks}", strings.Join(embeddedNames(), ", "),
		"{target_tasks}", tasksTaking(task.TargetOption),
		"{noise_tasks}", tasksTaking(task.NoiseOption),
		"{models}", strings.Join(families, ", "),
		"{forecast_model}", task.Forecast{}.Describe().Model,
		"{default_model}", models.Default().Describe().Name,
	).Replace(flag.Help)
}
