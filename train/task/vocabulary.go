package task

import (
	"github.com/sphaera/sphaera/sphere"
	"github.com/sphaera/sphaera/train/internal/problem"
)

// This file is all that a task, a family or a program sees of the package that reads, splits and draws the examples.
// Each type's fields and methods are described there.

// What a task is, and what it is given.
type (
	// A Task is something to learn. Its Describe returns an [About], and its Pose makes a [Problem] of some [Data].
	Task = problem.Task
	// About has a task's Name and Help, the options that it Needs and Takes, and its usual Steps,
	// Rate, Width, Depth and Model.
	About = problem.About
	// An Option is a part of a [Source] that only some tasks use.
	Option = problem.Option
	// A Source is the data of a task: an Input or Samples, any other files, and how they are to be split.
	Source = problem.Source
	// An Input is fields in a File and any More: their Variables, the Options for reading them, and any true Units.
	Input = problem.Input
	// Data is a Source whose Input and Target are open.
	Data = problem.Data
	// A Series is the samples of some variables.
	// Its With pairs it with another, and its Sequences are its runs without gaps.
	Series = problem.Series
	// A Variable is a Name, its Units and a number of Channels.
	Variable = problem.Variable
)

// What a task makes of it.
type (
	// A Problem has the Examples, what a model Gives for each, how to Alter them, and any Baselines, Metrics or Loss of
	// its own. The zero Problem asks for each sample of the input as it is.
	Problem = problem.Problem
	// An Answer is a kind of output.
	Answer = problem.Answer
	// An Example is some samples as Inputs, and their Targets, Label or Numbers.
	Example = problem.Example
	// A Draw is one use of an example: its normalised Input and Target in a Space, with a generator Rand.
	Draw = problem.Draw
	// A Space is the form of a problem's fields. Its AsCoefficients and AsValues let a task work in either.
	Space = problem.Space
	// A Baseline has a Name, and a Fit that returns its [Guess].
	Baseline = problem.Baseline
	// A Guess fills an output for a draw, as a model would.
	Guess = problem.Guess
	// A Metric has a Name, and a function Of an output and its draw.
	Metric = problem.Metric
	// A Variant alters the examples further, for a second test.
	Variant = problem.Variant
	// A Sweep alters the test examples by each of some amounts, for a chart.
	Sweep = problem.Sweep
	// A Rollout tests a forecast several Steps ahead, by a Metric.
	Rollout = problem.Rollout
)

// What a family of models is trained on.
type (
	// Prepared is a task's examples on some data.
	// Once it has been Read, any number of models can be trained and scored on it.
	Prepared = problem.Prepared
	// A Layout is what a model takes and gives: its Band and Grid, its Inputs, Outputs or Classes, and its Traits.
	Layout = problem.Layout
	// Traits say how a layout's channels are to be understood.
	Traits = problem.Traits
	// Statistics describe a forecast's data, so that a model can start near them.
	Statistics = problem.Statistics
	// A Batch is the normalised Inputs and Targets of some examples.
	Batch = problem.Batch
	// A Predictor maps a batch's inputs to normalised outputs, or to a score for each class.
	Predictor = problem.Predictor
	// Scoring says how to go through held-out examples.
	Scoring = problem.Scoring
	// A Score has the Metrics and the Loss of a model or a baseline.
	Score = problem.Score
)

// What a trained model is asked.
type (
	// A Request has the Input and any Forcing of a prediction, its Steps, and an ensemble's Members and Seed.
	Request = problem.Request
	// An Evaluation is a Request, with the Options of package score.
	// With All it scores even the fields that were trained on.
	Evaluation = problem.Evaluation
)

// The kinds of output.
const (
	// Fields have the variables of the target.
	Fields = problem.Fields
	// Class is each example's Label.
	Class = problem.Class
	// PointClasses is a class at each point, which the target has as a whole number.
	PointClasses = problem.PointClasses
	// Numbers are each example's own.
	Numbers = problem.Numbers
)

// The options.
const (
	TargetOption   = problem.TargetOption
	LabelsOption   = problem.LabelsOption
	NoiseOption    = problem.NoiseOption
	StepsOption    = problem.StepsOption
	ForecastOption = problem.ForecastOption
)

// RotationHint is the Hint of a [Problem] that leaves a rotation's unit quaternion in each draw,
// with its real part first.
const RotationHint = problem.RotationHint

// Test for these with [errors.Is].
var (
	// ErrInTarget marks an error in opening the target.
	ErrInTarget = problem.ErrInTarget
	// ErrInLabels marks an error in opening the labels.
	ErrInLabels = problem.ErrInLabels
	// ErrInStatic marks an error in opening the static fields.
	ErrInStatic = problem.ErrInStatic
	// ErrInForcing marks an error in opening a forcing.
	ErrInForcing = problem.ErrInForcing
	// ErrOtherVariable marks a file that lacks a variable of a model. An [Input]'s Renamed can settle it.
	ErrOtherVariable = problem.ErrOtherVariable
	// ErrOtherUnits marks a variable in other units than a model was trained on.
	// An [Input]'s Units mends a wrong label.
	ErrOtherUnits = problem.ErrOtherUnits
	// ErrDoubtfulLabels marks labels that may not be the classes that the user meant.
	ErrDoubtfulLabels = problem.ErrDoubtfulLabels
	// ErrNoForcing marks a step for which a forcing is not known.
	ErrNoForcing = problem.ErrNoForcing
	// ErrUnknownPast marks a model of an earlier format that cannot tell whether it has seen a file's fields.
	ErrUnknownPast = problem.ErrUnknownPast
	// ErrLeftRails marks forecasts that were written, although some left the range of the data and
	// are missing from there on.
	ErrLeftRails = problem.ErrLeftRails
)

// Open opens a source's files, and has the task pose its problem. It reads no fields yet. Always Close the result.
func Open(t Task, source Source) (*Prepared, error) { return problem.Open(t, source, problem.Origin{}) }

// Unchanged is the Fit of a baseline that answers with the latest input.
func Unchanged(*Prepared) (Guess, error) {
	return func(output []float64, d *Draw) error {
		copy(output, d.Input)
		return nil
	}, nil
}

// DegreeSquares returns each degree's share of one field's mean square over the sphere.
// It is nil unless the field fits the band.
func DegreeSquares(coeffs []float64, band sphere.Band) []float64 {
	return problem.DegreeSquares(coeffs, band)
}
