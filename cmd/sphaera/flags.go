package main

import (
	"errors"
	"fmt"
	"reflect"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// checkPositive refuses a zero in a flag tagged positive, which the library would take to mean its default.
func checkPositive(command *kong.Context) error {
	for _, given := range command.Path {
		flag := given.Flag
		if flag != nil && flag.Tag.Has("positive") && !(flag.Target.Convert(reflect.TypeFor[float64]()).Float() > 0) {
			return fmt.Errorf("--%s must be positive, got %v", flag.Name, flag.Target)
		}
	}
	return nil
}

// numberList reads a list such as -5,5. The parser's own reader would take a negative number in a list for a flag.
func numberList(ctx *kong.DecodeContext, target reflect.Value) error {
	var list string
	if err := ctx.Scan.PopValueInto("numbers", &list); err != nil {
		return err
	}
	for _, word := range kong.SplitEscaped(list, ',') {
		number, err := strconv.ParseFloat(strings.TrimSpace(word), 64)
		if err != nil {
			return fmt.Errorf("expected a number but got %q", word)
		}
		target.Set(reflect.Append(target, reflect.ValueOf(number)))
	}
	return nil
}

// helpFor returns the command line that explains a misuse.
func helpFor(command *kong.Context, err error) string {
	if failure := (*kong.ParseError)(nil); errors.As(err, &failure) {
		command = failure.Context
	}
	if command == nil || command.Selected() == nil {
		return "sphaera --help"
	}
	return "sphaera " + command.Selected().Name + " --help"
}

func version() string {
	info, known := debug.ReadBuildInfo()
	if !known {
		return "sphaera"
	}
	parts := []string{"sphaera", info.Main.Version, info.GoVersion}
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			parts = append(parts, "with tags "+setting.Value)
		}
	}
	return strings.Join(parts, " ")
}
