package kernel

// A convolution with few outputs leaves most lanes of its vectors idle. Folding fills them: one row of the product
// gives several neighbouring pixels, from a window that is wide enough for all of them.

// folded gives the geometry whose window covers those of some neighbouring outputs.
func (g Geometry) folded(fold int) Geometry {
	g.Kernel[1] += (fold - 1) * g.Stride[1]
	return g
}

// Estimates of work, in tenths of the time of a vector's multiply-add.
const (
	// wideStep is that of each vector in a tile of several, and narrowStep that in a tile of one.
	wideStep, narrowStep = 10, 12
	// rowWork and runWork are what a row of a product, and each of its runs, take besides.
	rowWork, runWork = 80, 25
)

// directWork estimates the work for one pixel of a direct convolution that folds some.
func directWork(lanes int, g Geometry, inputs, outputs, fold int) int {
	vectors := ceilDiv(fold*outputs, lanes)
	step := vectors * wideStep
	if vectors == 1 {
		step = narrowStep
	}
	depth := g.Kernel[0] * g.folded(fold).Kernel[1] * inputs
	return (depth*step + g.Kernel[0]*runWork + vectors*rowWork) / fold
}

// ChooseFold gives the best number of pixels to fold, which is 1 if that does not pay.
func (s *Set) ChooseFold(g Geometry, inputs int, out Image) int {
	fold, _ := chooseFold(s.lanes, g, inputs, out)
	return fold
}

// chooseFold also gives the work for one row of the output.
func chooseFold(lanes int, g Geometry, inputs int, out Image) (best, least int) {
	best, least = 1, out.Width*directWork(lanes, g, inputs, out.Channels, 1)
	if g.Dilation[1] != 1 || g.Kernel[1] <= g.Stride[1] { // neighbouring windows would share nothing
		return best, least
	}
	for fold := 2; fold*out.Channels <= 2*lanes; fold++ {
		work := roundUp(out.Width, fold) * directWork(lanes, g, inputs, out.Channels, fold)
		if out.Width%fold != 0 { // the output takes another pass
			work += out.Width * rowWork / 2
		}
		if work < least {
			best, least = fold, work
		}
	}
	return best, least
}

// FoldWeights takes weights [outputs, rows, width, inputs], and gives [fold * outputs, rows, a larger width, inputs].
func FoldWeights(weights []float32, g Geometry, inputs, fold int) []float32 {
	narrow, wide := g.Kernel[1]*inputs, g.folded(fold).Kernel[1]*inputs
	rows := len(weights) / narrow
	folded := make([]float32, fold*rows*wide)
	for pixel := range fold {
		for row := range rows {
			copy(folded[(pixel*rows+row)*wide+pixel*g.Stride[1]*inputs:], weights[row*narrow:][:narrow])
		}
	}
	return folded
}

// foldOutput makes each row of Out and of Finish hold several pixels, or reports that they have gaps.
func (p *Product) foldOutput(fold, channels int) bool {
	if fold == 1 {
		return true
	}
	if p.Out.Stride != channels {
		return false
	}
	p.Out.Stride *= fold
	for _, o := range p.Finish.operands() {
		if o.Data != nil && o.Stride != channels {
			return false
		}
		o.Stride *= fold
	}
	return true
}
