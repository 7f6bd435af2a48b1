// Package train fits a [graph.Model] by gradient descent: optimisers, rate
// schedules, validation, checkpoints, and a loop that hooks attach to.
//
// All randomness comes from the model's seed and [Settings.Seed], so a run
// repeats exactly on one machine.
//
// A batch that runs whole, under SGD, Adam or AdamW, has its update in the compiled step. The weights, the moments and
// the average then stay with the back end until someone asks for them. The update leaves the values that it overwrites
// in a spare buffer, in the same pass, and a run that fails goes back to those. With micro-batches, several processes
// or an optimiser of the user's own, the host makes the update.
package train
