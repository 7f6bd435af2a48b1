package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"text/tabwriter"

	"github.com/sphaera/sphaera/internal/backend"
	"github.com/sphaera/sphaera/internal/gradcases"
	"github.com/sphaera/sphaera/sphere"
)

type gradcheckCommand struct {
	JSON bool `help:"Print JSON in place of the table."`

	deviceFlags `embed:""`
}

// A verdict is one case at one precision.
type verdict struct {
	Name  string `json:"name"`
	Dtype string `json:"dtype"`
	// Order is 1 for the gradient, and 2 for the second derivative.
	Order    int  `json:"order"`
	Passed   bool `json:"passed"`
	Elements int  `json:"elements"`
	// Error is null if it is not finite, or if the check could not be made.
	Error     *float64 `json:"error"`
	Tolerance float64  `json:"tolerance"`
	Worst     string   `json:"worst"`
}

func (cmd gradcheckCommand) Run(ctx context.Context, c console) error {
	return cmd.check(ctx, c, gradcases.All())
}

func (cmd gradcheckCommand) check(ctx context.Context, c console, cases []gradcases.Case) error {
	var verdicts []verdict
	var failures []string
	for _, each := range cases {
		if err := ctx.Err(); err != nil {
			return err
		}
		for _, v := range verdictsOf(each) {
			verdicts = append(verdicts, v)
			if !v.Passed {
				failures = append(failures, v.label()+" in "+v.Dtype)
			}
		}
	}
	write := writeVerdicts
	if cmd.JSON {
		write = writeVerdictsJSON
	}
	err := write(c.out, verdicts)
	if len(failures) > 0 {
		err = errors.Join(err, fmt.Errorf("the gradient check failed for %s: the output names each worst element",
			strings.Join(failures, ", ")))
	}
	return err
}

// verdictsOf holds a device against the CPU, whose own gradients are held against central differences.
func verdictsOf(c gradcases.Case) []verdict {
	device := backend.Chosen()
	switch {
	case device != nil && c.HasSecondDerivative():
		return []verdict{judgeOn[float32](device, c), judgeOn[float64](device, c)}
	case device != nil: // it is made of Go functions
		return nil
	case c.HasSecondDerivative():
		return []verdict{judge[float32](c, 1), judge[float64](c, 1), judge[float64](c, 2)}
	}
	return []verdict{judge[float32](c, 1), judge[float64](c, 1)}
}

func judgeOn[T sphere.Float](device backend.Backend, c gradcases.Case) verdict {
	agreement, err := gradcases.OnBackend[T](c, device)
	v := verdict{
		Name:      c.Name,
		Dtype:     fmt.Sprintf("%T", T(0)),
		Order:     1,
		Elements:  agreement.Compared,
		Tolerance: agreement.Tolerance,
	}
	if err != nil {
		v.Worst = oneLine(err, nil)
		return v
	}
	v.Passed, v.Worst = agreement.Passed(), agreement.Worst+", against the CPU's"
	if !math.IsInf(agreement.Error, 0) && !math.IsNaN(agreement.Error) {
		v.Error = &agreement.Error
	}
	return v
}

func (v verdict) label() string {
	if v.Order == 2 {
		return v.Name + ", twice"
	}
	return v.Name
}

func judge[T sphere.Float](c gradcases.Case, order int) verdict {
	report, err := gradcases.Check[T](c, order)
	v := verdict{
		Name:      c.Name,
		Dtype:     fmt.Sprintf("%T", T(0)),
		Order:     order,
		Passed:    report.Passed(),
		Elements:  report.Checked,
		Tolerance: report.Tolerance,
	}
	if err != nil {
		v.Worst = oneLine(err, nil)
		return v
	}
	v.Worst = fmt.Sprintf("%s%v: %.6g against %.6g", report.Input, report.Index, report.Analytic, report.Numeric)
	if !math.IsInf(report.Error, 0) {
		v.Error = &report.Error
	}
	return v
}

func writeVerdictsJSON(w io.Writer, verdicts []verdict) error {
	return writeJSON(w, struct {
		Results      []verdict `json:"results"`
		GradientFree []string  `json:"gradient_free"`
	}{verdicts, gradcases.GradientFree})
}

func writeVerdicts(w io.Writer, verdicts []verdict) error {
	var text strings.Builder
	text.WriteString("op or layer\tdtype\tresult\telements\terror\tworst, against central differences or the CPU\n")
	for _, v := range verdicts {
		result, size := "FAILED", "-"
		if v.Passed {
			result = "ok"
		}
		if v.Error != nil {
			size = fmt.Sprintf("%.1e", *v.Error)
		}
		fmt.Fprintf(&text, "%s\t%s\t%s\t%8d\t%s\t%s\n", v.label(), v.Dtype, result, v.Elements, size, v.Worst)
	}
	fmt.Fprintf(&text, "Gradient-free: %s.\n", strings.Join(gradcases.GradientFree, ", "))
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(aligned, text.String()); err != nil {
		return err
	}
	return aligned.Flush()
}
