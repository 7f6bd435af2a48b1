package main

import "github.com/sphaera/sphaera/train/job"

func byAdamW(rate float64) job.Training { return job.Training{Rate: rate, Optimizer: "adamw"} }
func byMuon(rate float64) job.Training  { return job.Training{Rate: rate, Optimizer: "muon"} }

// tunings has what the search found for each model on each embedded task. docs/comparison.md gives the method.
var tunings = map[string]map[string]job.Training{
	"classify": {
		"smha": byMuon(0.03), "smha-equivariant": byMuon(0.1), "static": byMuon(0.03),
		"mha": byMuon(0.01), "mha-rotated": byMuon(0.01), "smha-rotational": byAdamW(0.01),
		"quaternion-consume": {Rate: 0.003}, "quaternion-transport": {Rate: 0.3},
	},
	"denoise": {
		"smha": byAdamW(0.3), "smha-equivariant": byMuon(0.1), "static": byMuon(0.3), "mha": byAdamW(0.1),
	},
	"orientation": {
		"smha": byAdamW(0.01), "smha-equivariant": byAdamW(0.01), "static": byAdamW(0.03),
		"mha": byAdamW(0.003), "smha-rotational": byAdamW(0.01),
		"quaternion-consume": {Rate: 0.003}, "quaternion-transport": {Rate: 0.01},
	},
	"views": {
		"smha": byMuon(0.1), "smha-equivariant": byMuon(0.1), "static": byMuon(0.1),
		"mha": byAdamW(0.03), "smha-rotational": byAdamW(0.03),
	},
	"tumble": {
		"smha": byAdamW(0.01), "smha-equivariant": byAdamW(0.03), "static": byAdamW(0.01),
		"mha": byAdamW(0.01), "smha-rotational": byAdamW(0.3),
	},
	"shallow-water": {
		"smha": byMuon(0.1), "smha-equivariant": byMuon(0.03), "static": byMuon(0.1), "mha": byMuon(0.1),
		"gated": byMuon(0.03), "spin": byAdamW(0.3), "sfno": byAdamW(0.1),
		"local": byAdamW(0.1), "neighbourhood": byAdamW(0.1), "smha-rotational": byAdamW(0.3),
	},
}
