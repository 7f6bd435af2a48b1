// Package train fits a [graph.Model] by gradient descent: optimisers, rate
// schedules, validation, checkpoints, and a loop that hooks attach to.
//
// All randomness comes from the model's seed and [Settings.Seed], so a run
// repeats exactly on one machine.
package train
