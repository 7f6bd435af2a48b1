// Package job trains one family of models on one task, in a folder, and uses the result. It is what sphaera train,
// predict and evaluate run. docs/training.md describes those, and docs/checkpoints.md the folder.
//
// # The files of a run
//
// Both the model and the checkpoint are safetensors files. Their metadata:
//
//   - sphaera.format is the version.
//   - sphaera.sha256 is the SHA-256 of the whole file, taken with 64 zeros in place of these digits.
//   - sphaera.config is the JSON of [Config]: task, model, dtype, sizes, variables, classes and the training grid.
//     Version 2 adds the format that the run began under, and traits: the kind of output, the levels, the step, the
//     history and the other channels.
//   - sphaera.target, from version 3, says where the target's points lie. sphaera.probe is what a user's own family or
//     task answered to a fixed probe, so that changed code is noticed.
//   - sphaera.files, from version 3, has how the files of training arranged their points, and their calendar.
//   - sphaera.run, in checkpoints, is JSON: the settings, a hash of the schedule, the step, the epoch's loss so far,
//     and each parameter's number of updates. Version 2 adds the frozen parameters and the standing of validation. The
//     order of the data and all randomness follow from the seed and the step.
//   - sphaera.job, in checkpoints, is JSON: the job's settings and its data's hash, its epochs and loss curve, the best
//     of them and, when complete, the report.
//
// The model has each parameter under its name. Those of the quaternion stacks are encoder.centre, encoder.directions
// and stacks (classes, depth, 2, 4). Its other tensors start with "normalization.", and the checkpoints of versions 1
// and 2 have theirs too:
//
//   - input.mean (channels, L, L, 2) and input.scale (channels). On a grid the mean has its shape, with NaN where
//     training had no value. Tasks that give fields or numbers also have output.mean and output.scale.
//   - static, from version 2: the static fields.
//   - month1 to month12, and seen, in version 2 alone: a forecast's climatology, and the hashes of the samples that
//     were used.
//   - sketches and times, from version 3 like all that follow: by these the samples that were used are known.
//   - envelope, bounds and spread: a forecast's limits of power, the variables' bounds, and an ensemble's calibration.
//   - cycleN, detail.* and forcingN.*: the climatology's terms within the band, what lies above the band, and the
//     forcings' normalisation.
//   - files.*: the order of the points in the files of training.
//   - baselines.* or climate.*: the fitted baselines, or the climatology alone, at the target's points.
//
// A checkpoint has:
//
//   - weights.NAME and best.NAME, the present and the best weights, and from version 2 average.NAME, their running
//     average.
//   - moment1.NAME and moment2.NAME, the optimiser's moments. SGD has only the first, and a custom one as many as it
//     asks for.
//   - rates, for the quaternion stacks: the rate of each step so far.
//
// A job that began under format 1 stays as it was, through package train/internal/format1. It has no constant channels,
// its static is linear, its schedule is a cosine, and it takes samples and labels by position, which in a table is the
// order of the rows. It does not know its step, so its forecasts keep the input's times.
//
// The export of a run of format 1 or 2 cannot know how its file lay. Its fields run from north to south and eastward
// from longitude 0, its calendar is the standard one, and it is refused if it works on a grid with a rotated pole. Its
// forecast is missing once a single step leaves the data's range by far, where [Model.Predict] measures that from the
// start.
package job
