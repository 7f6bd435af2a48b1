package main

import "github.com/sphaera/sphaera/dataset"

// pictureFlags say how to read PNG and JPEG files.
type pictureFlags struct {
	Picture        string `placeholder:"sphere|flat" help:"What a picture shows if it is not twice as wide as high: the whole sphere, stretched, or a flat scene to lay on the northern hemisphere."`
	PictureHeight  int    `placeholder:"N" positive:"" help:"Bring pictures to N × 2N points. The default is their median size, and in training up to 128."`
	PictureClasses bool   `help:"The pictures are masks of classes. Those that segment learns always are."`
}

func (flags pictureFlags) options() dataset.PictureOptions {
	return dataset.PictureOptions{
		View: dataset.View(flags.Picture), Height: flags.PictureHeight, Classes: flags.PictureClasses,
	}
}
