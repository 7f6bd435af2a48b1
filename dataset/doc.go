// Package dataset reads users' files and puts their contents on the sphere. It
// embeds nothing: the sample data is in package samples below it.
package dataset
