package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/sphaera/sphaera/internal/testkit"
)

func TestTheCommandKeepsItsRecordedFlags(t *testing.T) {
	var lines []string
	model := kong.Must(&commands{}, kong.Name("sphaera"), helpVars()).Model
	for _, command := range append(model.Children, model.Node) {
		// One line for all that is needed, since a new need breaks scripts.
		usage := command.Name
		for _, argument := range command.Positional {
			if argument.Required || !argument.IsCumulative() {
				usage += " " + argument.Summary()
			} else {
				lines = append(lines, command.Name+" may take "+argument.Summary())
			}
		}
		for _, flag := range command.Flags {
			name := command.Name + " --" + flag.Name
			if lines = append(lines, fmt.Sprint(name, " ", flag.Target.Type())); flag.Required {
				usage += " --" + flag.Name
			}
			if flag.Short != 0 {
				lines = append(lines, fmt.Sprintf("%s is also -%c", name, flag.Short))
			}
			if flag.Default != "" {
				lines = append(lines, name+" is "+flag.Default+" by default")
			}
			for _, choice := range strings.FieldsFunc(flag.Enum, func(r rune) bool { return r == ',' }) {
				lines = append(lines, name+" takes "+strings.TrimSpace(choice))
			}
		}
		lines = append(lines, usage)
	}
	testkit.RequireRecord(t, "../../api/command.txt", lines)
}
