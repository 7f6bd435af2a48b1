package problem

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/sphaera/sphaera/graph"
	"github.com/sphaera/sphaera/internal/permute"
)

// classGoal is one class for each example.
type classGoal struct {
	*Prepared
	numbers map[string]int
	// shares has how much of the training examples each class is.
	shares []float64
}

func newClassGoal(p *Prepared) goal {
	g := &classGoal{Prepared: p, numbers: map[string]int{}}
	for _, e := range p.problem.Examples {
		g.numbers[e.Label] = 0
	}
	l := &p.scheme.layout
	l.Outputs, l.Classes = nil, sortedClasses(g.numbers)
	for i, class := range l.Classes {
		g.numbers[class] = i
	}
	return g
}

func (g *classGoal) fit() error {
	classes := g.scheme.layout.Classes
	counts := make([]int, len(classes))
	for _, e := range g.problem.Examples {
		counts[g.numbers[e.Label]]++
	}
	g.shares = make([]float64, len(classes))
	for _, i := range g.training {
		g.shares[g.numbers[g.problem.Examples[i].Label]] += 1 / float64(len(g.training))
	}
	return g.describeClasses(g.shares, len(g.problem.Examples), func(i int) string { return strconv.Itoa(counts[i]) })
}

func (g *classGoal) targetShape(samples, _ int) []int { return []int{samples} }

func (g *classGoal) target(d *Draw) error {
	d.Target[0] = float64(g.numbers[d.Label])
	return nil
}

func (g *classGoal) loss(output, target, _ *graph.Node) *graph.Node {
	return graph.CrossEntropy(output, target)
}

func (g *classGoal) baselines() []Baseline {
	return []Baseline{{Name: "majority class", Fit: func(*Prepared) (Guess, error) {
		return func(output []float64, _ *Draw) error {
			size := len(output) / len(g.shares)
			floats.AddConst(1, output[floats.MaxIdx(g.shares)*size:][:size])
			return nil
		}, nil
	}}}
}

// The sums are of the weight of all answers, of the right ones, and of the cross-entropy.
const (
	answered = iota
	right
	crossEntropy
	classSums
)

func (g *classGoal) sums() int { return classSums }

func (g *classGoal) tally(sums, output []float64, d *Draw) { tallyClass(sums, output, d.Target[0], 1) }

// tallyClass returns the class with the best score.
func tallyClass(sums, scores []float64, class, weight float64) (best int) {
	if !(class >= 0 && int(class) < len(scores)) { // a task's Alter may have changed it
		floats.AddConst(math.NaN(), sums)
		return 0
	}
	best = floats.MaxIdx(scores)
	if best == int(class) {
		sums[right] += weight
	}
	sums[answered] += weight
	sums[crossEntropy] += weight * (floats.LogSumExp(scores) - scores[int(class)])
	return best
}

func (g *classGoal) score(sums []float64) Score {
	const tieBreaker = 1e-6
	accuracy := sums[right] / sums[answered]
	return Score{
		Metrics: map[string]float64{"accuracy": accuracy},
		Loss:    1 - accuracy + tieBreaker*sums[crossEntropy]/sums[answered],
	}
}

// softmax turns scores (classes, points) into probabilities.
func softmax(scores []float64, classes int) {
	own := make([]float64, classes)
	for point := range len(scores) / classes {
		total := floats.LogSumExp(scoresAt(own, scores, point))
		for class, score := range own {
			scores[class*(len(scores)/classes)+point] = math.Exp(score - total)
		}
	}
}

// scoresAt fills dst with each class's score at a point.
func scoresAt(dst, scores []float64, point int) []float64 {
	for class := range dst {
		dst[class] = scores[class*(len(scores)/len(dst))+point]
	}
	return dst
}

// pointClassGoal is a class at each point, which counts by its area.
type pointClassGoal struct {
	classGoal
	numberOf map[float64]float64
}

func newPointClassGoal(p *Prepared) goal {
	l := &p.scheme.layout
	// The classes are not known until the target has been read.
	l.Points, l.Classes = pointsOf(p.frame), []string{"0", "1"}
	return &pointClassGoal{classGoal{Prepared: p}, map[float64]float64{}}
}

func (g *pointClassGoal) fit() error {
	target, l := g.problem.Target, &g.scheme.layout
	if own, input := target.parts[0].fields, g.data.Input.parts[0].fields; !liesAt(own, input) {
		return fmt.Errorf("the classes must be at the points of the input, but they are %v, and it is %v", own, input)
	}
	everywhere, err := g.areasOf(permute.Identity(len(g.problem.Examples)))
	inTraining, trainingErr := g.areasOf(g.training)
	err = cmp.Or(err, trainingErr)
	if err != nil {
		return err
	}
	codes := slices.Sorted(maps.Keys(everywhere))
	l.Classes = nil
	for i, code := range codes {
		l.Classes = append(l.Classes, strconv.FormatFloat(code, 'f', -1, 64))
		g.numberOf[code] = float64(i)
		g.shares = append(g.shares, inTraining[code])
	}
	return g.describeClasses(g.shares, len(g.problem.Examples)*l.Grid.Size(), func(i int) string {
		return fmt.Sprintf("%.3g%% of the area", 100*everywhere[codes[i]])
	})
}

// areasOf returns the share of the sphere that each code covers in some examples' targets.
func (g *pointClassGoal) areasOf(examples []int) (areas map[float64]float64, err error) {
	areas = map[float64]float64{}
	samples := g.samplesOf(examples, targetsOf)
	readErr := g.problem.Target.store.each(samples, func(_ int, codes []float64) {
		for i := 0; i < len(codes) && err == nil; i++ {
			switch code := codes[i]; {
			case math.IsNaN(code):
			case code != math.Trunc(code) || len(areas) > maxClasses:
				err = fmt.Errorf("%s has the value %v, and classes must be up to %d whole numbers: "+
					"regress learns other fields", g.problem.Target.path, code, maxClasses)
			default:
				areas[code+0] += g.scheme.space.weights[i] / float64(len(samples))
			}
		}
	})
	return areas, cmp.Or(readErr, err)
}

func (g *pointClassGoal) targetShape(samples, _ int) []int {
	return append([]int{samples}, g.scheme.layout.Grid.Shape()...)
}

func (g *pointClassGoal) target(d *Draw) error {
	err := g.problem.Target.store.get(d.Target, d.Targets[0])
	for i, code := range d.Target {
		if !math.IsNaN(code) {
			d.Target[i] = g.numberOf[code]
		}
	}
	return err
}

func (g *pointClassGoal) loss(output, target, valid *graph.Node) *graph.Node {
	return graph.Weighting{Grid: g.scheme.layout.Grid, Mask: valid}.FieldCrossEntropy(output, target)
}

func (g *pointClassGoal) baselines() []Baseline {
	return append(g.classGoal.baselines(), Baseline{Name: "usual map", Note: "is the most frequent class " +
		"at each point", Fit: func(p *Prepared) (Guess, error) {
		counts := make([]float64, g.scheme.outputSize())
		guess := func(output []float64, _ *Draw) error {
			copy(output, counts)
			return nil
		}
		return guess, p.EachTraining(func(d *Draw) error {
			for point, class := range d.Target {
				if class >= 0 && int(class) < len(g.shares) {
					counts[int(class)*len(d.Target)+point]++
				}
			}
			return nil
		})
	}})
}

// Each class also has the area of the intersection of its answers with its truth, and that of their union.
func (g *pointClassGoal) sums() int { return classSums + 2*len(g.shares) }

func (g *pointClassGoal) tally(sums, output []float64, d *Draw) {
	scores := make([]float64, len(g.shares))
	intersections, unions := sums[classSums:][:len(scores)], sums[classSums+len(scores):]
	for point, class := range d.Target {
		if math.IsNaN(class) {
			continue
		}
		area := d.Space.weights[point]
		best := tallyClass(sums, scoresAt(scores, output, point), class, area)
		unions[best] += area
		if best == int(class) {
			intersections[best] += area
		} else if !math.IsNaN(sums[answered]) {
			unions[int(class)] += area
		}
	}
}

// score averages the intersection over union over the classes that are in the truth or in the answers.
func (g *pointClassGoal) score(sums []float64) Score {
	s := g.classGoal.score(sums)
	var ratios []float64
	for i, class := range g.scheme.layout.Classes {
		if union := sums[classSums+len(g.shares)+i]; union != 0 {
			ratios = append(ratios, sums[classSums+i]/union)
			if len(g.shares) <= mostListed {
				s.Metrics["iou "+class] = ratios[len(ratios)-1]
			}
		}
	}
	s.Metrics["iou"] = stat.Mean(ratios, nil)
	s.Loss += s.Metrics["accuracy"] - s.Metrics["iou"]
	return s
}
