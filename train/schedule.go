package train

import "math"

// A Schedule gives the learning rate of a step, counted from 0, in a run of that many steps.
type Schedule func(step, steps int) float64

// Constant keeps one rate.
func Constant(rate float64) Schedule { return func(int, int) float64 { return rate } }

var usualRate = Constant(1e-3)

// Cosine falls from the peak towards zero along half a cosine wave.
func Cosine(peak float64) Schedule {
	return func(step, steps int) float64 { return ease(peak, 0, float64(step)/float64(steps)) }
}

// OneCycle rises from a 25th of the peak over the first 30% of the run, then falls towards zero.
func OneCycle(peak float64) Schedule {
	const rising = 0.3
	return func(step, steps int) float64 {
		along := float64(step) / float64(steps)
		if along < rising {
			return ease(peak/25, peak, along/rising)
		}
		return ease(peak, 0, (along-rising)/(1-rising))
	}
}

// StepDecay multiplies the rate by a factor after every so many steps.
func StepDecay(rate, factor float64, every int) Schedule {
	return func(step, _ int) float64 {
		if every < 1 {
			return math.NaN() // which the loop refuses
		}
		return rate * math.Pow(factor, float64(step/every))
	}
}

// WarmUp ramps the schedule up linearly over its first steps.
func (s Schedule) WarmUp(ramp int) Schedule {
	if s == nil {
		s = usualRate
	}
	return func(step, steps int) float64 { return s(step, steps) * min(1, float64(step+1)/float64(max(ramp, 1))) }
}

func ease(from, to, along float64) float64 { return to + (from-to)*(1+math.Cos(math.Pi*along))/2 }
