package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/attention/ensemble"
	"github.com/sphaera/sphaera/internal/figure"
	"github.com/sphaera/sphaera/train/job"
)

type modelReport struct {
	Layers []layerReport `json:"layers"`
}

type layerReport struct {
	Name  string  `json:"name"`
	Index float64 `json:"diversity_index"`
	// Groups has one entry for standard attention, and one for each degree for equivariant attention.
	Groups []groupReport `json:"groups"`
}

type groupReport struct {
	Index     float64      `json:"diversity_index"`
	GramIndex float64      `json:"gram_index"`
	Pairs     []pairReport `json:"pairs"`
}

type pairReport struct {
	Heads  [2]int    `json:"heads"`
	Angles []float64 `json:"angles_degrees"`
}

func (cmd headsCommand) describeModel(context.Context, console) (headsReport, error) {
	model, err := job.Load(cmd.Model)
	if err != nil {
		return nil, err
	}
	layers, err := model.Layers()
	if err == nil && len(layers) == 0 {
		err = fmt.Errorf("this %s model has no layer whose heads project their keys: train mha, "+
			"or smha-equivariant with an attention layer", model.Config().Model)
	}
	var report modelReport
	for _, layer := range layers {
		described := layerReport{Name: layer.Name, Index: layer.DiversityIndex()}
		for _, heads := range layer.Groups {
			group, err := describeHeads(heads)
			if err != nil {
				return nil, err
			}
			described.Groups = append(described.Groups, group)
		}
		report.Layers = append(report.Layers, described)
	}
	return report, err
}

func describeHeads(heads *ensemble.Heads) (groupReport, error) {
	group := groupReport{heads.DiversityIndex(), heads.GramIndex(), []pairReport{}}
	for a := range heads.Len() {
		for b := a + 1; b < heads.Len(); b++ {
			angles, err := heads.PrincipalAngles(a, b)
			if err != nil {
				return group, err
			}
			for i := range angles {
				angles[i] *= 180 / math.Pi
			}
			group.Pairs = append(group.Pairs, pairReport{[2]int{a, b}, angles})
		}
	}
	return group, nil
}

func (r modelReport) writeText(w io.Writer) error {
	text := []byte("layer\tdegree\tdiversity index\tas written\tprincipal angles: least\tmean\tgreatest\n")
	for _, layer := range r.Layers {
		for l, group := range layer.Groups {
			var angles []float64
			for _, pair := range group.Pairs {
				angles = append(angles, pair.Angles...)
			}
			degree, summary := "-", "-\t-\t-"
			if len(layer.Groups) > 1 {
				degree = fmt.Sprint(l)
			}
			if len(angles) > 0 {
				summary = fmt.Sprintf("%.1f°\t%.1f°\t%.1f°", slices.Min(angles), stat.Mean(angles, nil),
					slices.Max(angles))
			}
			text = fmt.Appendf(text, "%s\t%s\t%.3f\t%.3f\t%s\n", layer.Name, degree, group.Index, group.GramIndex,
				summary)
		}
		if len(layer.Groups) > 1 {
			text = fmt.Appendf(text, "%s\tall\t%.3f\t\t\t\t\n", layer.Name, layer.Index)
		}
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := aligned.Write(text); err != nil {
		return err
	}
	return aligned.Flush()
}

const indexPlot = "index"

func (r modelReport) plot(folder string) error {
	chart := figure.Chart{Title: "Diversity of the heads", X: "degree", Y: "Head Diversity Index"}
	for _, layer := range r.Layers {
		line := figure.Series{Name: layer.Name}
		for l, group := range layer.Groups {
			line.X, line.Y = append(line.X, float64(l)), append(line.Y, group.Index)
		}
		chart.Series = append(chart.Series, line)
		if len(layer.Groups) == 1 {
			chart.X, chart.Names = "", []string{""}
		}
	}
	picture, err := chart.Figure()
	if err != nil {
		return err
	}
	return picture.Save(filepath.Join(folder, indexPlot+".png"))
}
