// Package ensemble treats attention heads as an ensemble of Nadaraya–Watson
// estimators, after Fokoué (arXiv 2605.20271). It decomposes their error, measures
// and encourages their diversity, and weighs them. docs/ensemble.md has the
// definitions, and the results of testing the theory.
package ensemble
