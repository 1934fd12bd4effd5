package main

// What compare says of a quantised package, whose weights in float32 are gone.
const (
	quantizedScope = "the package is quantised, so float32 here has the same rounded weights and the same ranges: " +
		"these errors leave out what those cost"
	quantizedAdvice = "for the whole error, run `nnrun diff` on the package in float32 and on this one"
	onlyWeights     = "only the weights are quantised, and their float32 form is gone; " + quantizedAdvice
)
