package dataset

import "fmt"

// Images are grey pictures of one size.
type Images struct {
	Height, Width int
	// Pixels is (count, Height, Width), top row first, from 0 for black to 255.
	Pixels []uint8
}

// Len returns the number of images.
func (im Images) Len() int {
	if im.Height < 1 || im.Width < 1 {
		return 0
	}
	return len(im.Pixels) / im.Height / im.Width
}

// Validate returns an error unless there is a whole, positive number of images.
func (im Images) Validate() error {
	if im.Len() == 0 || im.Len()*im.Height*im.Width != len(im.Pixels) {
		return fmt.Errorf("dataset: %d pixels are not a whole, positive number of %d × %d images",
			len(im.Pixels), im.Height, im.Width)
	}
	return nil
}

// LabelledImages gives each image a class, counted from 0.
type LabelledImages struct {
	Images
	Labels []int
}

// Validate also returns an error if a label is missing or negative.
func (im LabelledImages) Validate() error {
	if err := im.Images.Validate(); err != nil {
		return err
	}
	if len(im.Labels) != im.Len() {
		return fmt.Errorf("dataset: there are %d images but %d labels", im.Len(), len(im.Labels))
	}
	for i, label := range im.Labels {
		if label < 0 {
			return fmt.Errorf("dataset: label %d is %d, but classes count from 0", i, label)
		}
	}
	return nil
}

// Split returns the first count images and the rest, without copying. Neither may be empty.
func (im LabelledImages) Split(count int) (first, rest LabelledImages, err error) {
	if err := im.Validate(); err != nil {
		return first, rest, err
	}
	if count < 1 || count >= im.Len() {
		return first, rest, fmt.Errorf("dataset: cannot split %d images after %d", im.Len(), count)
	}
	first, rest = im, im
	first.Pixels, rest.Pixels = im.Pixels[:count*im.Height*im.Width], im.Pixels[count*im.Height*im.Width:]
	first.Labels, rest.Labels = im.Labels[:count], im.Labels[count:]
	return first, rest, nil
}
