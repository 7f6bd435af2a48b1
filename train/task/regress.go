package task

// Regress predicts the fields of [Source.Target], sample by sample.
type Regress struct{}

// Describe implements [Task].
func (Regress) Describe() About {
	return About{
		Name:             "regress",
		Help:             "predict other fields",
		Needs:            []Option{TargetOption},
		DownscalingModel: "gated",
	}
}

// Pose pairs the samples as [Series.With] does.
func (Regress) Pose(data *Data) (Problem, error) {
	if data == nil {
		return Problem{}, errNoData
	}
	examples, err := data.Input.With(data.Target)
	return Problem{Examples: examples, Target: data.Target}, err
}
