package main

import "github.com/sphaera/sphaera/train/job"

var tunings = map[string]map[string]job.Training{}
