package task

// Segment gives each point a class. The classes are whole numbers in a field on the input's grid, which is the source's
// target or its labels. Points where that is missing do not count.
type Segment struct{}

// Describe implements [Task].
func (Segment) Describe() About {
	return About{
		Name:  "segment",
		Help:  "predict a class at each point",
		Needs: []Option{TargetOption, LabelsOption},
		Rate:  0.01,
	}
}

// Pose pairs the samples as [Series.With] does.
func (Segment) Pose(data *Data) (Problem, error) {
	classes, err := data.LabelFields()
	if err != nil {
		return Problem{}, err
	}
	examples, err := data.Input.With(classes)
	return Problem{Gives: PointClasses, Examples: examples, Target: classes}, err
}
