package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/sphaera/sphaera/dataset"
	"github.com/sphaera/sphaera/internal/system/memory"
	"github.com/sphaera/sphaera/internal/system/outputs"
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/job"
	"github.com/sphaera/sphaera/train/task"
)

// remedy names the flag that would mend an error.
func remedy(err error, command *kong.Context) string {
	has := func(name string) bool {
		return slices.ContainsFunc(command.Flags(), func(flag *kong.Flag) bool { return flag.Name == name })
	}
	if sentinel, found := errors.AsType[*dataset.SentinelError](err); found {
		return fmt.Sprintf(" with --missing %.7g, or not with --genuine %.7[1]g", sentinel.Value)
	}
	switch {
	case errors.Is(err, task.ErrNoForcing):
		return " with --forcing"
	case errors.Is(err, task.ErrInForcing) && errors.Is(err, dataset.ErrWhichVariable):
		return " with --forcing-var"
	case errors.Is(err, task.ErrInForcing) && errors.Is(err, task.ErrOtherVariable):
		return " with --forcing-var MODEL=FILE"
	case errors.Is(err, task.ErrOtherVariable):
		return " with --var MODEL=FILE"
	case errors.Is(err, task.ErrOtherUnits):
		return " with --units NAME=UNITS"
	case errors.Is(err, task.ErrUnknownPast):
		return " with --no-unseen"
	case errors.Is(err, task.ErrDoubtfulLabels):
		return " with --literal-labels (--unlabelled marks those that stand for none)"
	case errors.Is(err, sphere.ErrUndetermined):
		return " with --bandlimit or --smoothness"
	case errors.Is(err, dataset.ErrNoGrid) && has("fit"):
		return " with --fit"
	case errors.Is(err, dataset.ErrNoGrid):
		return " onto a grid first, with sphaera regrid --fit"
	case errors.Is(err, dataset.ErrMissingValues) && has("masked"):
		return " with --fill VALUE or --fill mean, which loses power, or correct for the mask with --masked"
	case errors.Is(err, dataset.ErrMissingValues) && has("fit"):
		return " with --fill VALUE or --fill mean, or leave them out with --fit"
	case errors.Is(err, job.ErrExists):
		return " with --resume or --overwrite"
	case errors.Is(err, outputs.ErrExists), errors.Is(err, job.ErrMismatch):
		return " with --overwrite"
	case errors.Is(err, memory.ErrTooLarge):
		return withAnyOf(has, "batch", "members", "bandlimit", "nlat", "nside", "width", "depth", "steps")
	case errors.Is(err, dataset.ErrWhichVariable) && errors.Is(err, task.ErrInStatic):
		return " with --static-var"
	case errors.Is(err, dataset.ErrWhichVariable) && errors.Is(err, task.ErrInTarget):
		return " with --target-var"
	case errors.Is(err, dataset.ErrWhichVariable) && errors.Is(err, task.ErrInLabels):
		return " with --label-var"
	case errors.Is(err, dataset.ErrWhichVariable):
		return " with --var"
	case errors.Is(err, dataset.ErrWhichGrid):
		return " with --grid"
	case errors.Is(err, dataset.ErrWhichView):
		return " with --picture sphere or --picture flat"
	case errors.Is(err, dataset.ErrWhichOrders):
		return " with --orders"
	case errors.Is(err, dataset.ErrWhichDateOrder):
		return " with --day-first or --month-first"
	case errors.Is(err, dataset.ErrMissingValues):
		return " with --fill VALUE or --fill mean"
	}
	return ""
}

// withAnyOf offers those of some flags that the command has.
func withAnyOf(has func(flag string) bool, flags ...string) string {
	flags = slices.DeleteFunc(flags, func(flag string) bool { return !has(flag) })
	last := len(flags) - 1
	switch {
	case last < 0:
		return ""
	case last == 0:
		return " with --" + flags[0]
	}
	return " with --" + strings.Join(flags[:last], ", --") + " or --" + flags[last]
}
