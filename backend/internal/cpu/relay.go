package cpu

import (
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/backend/internal/kernel"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// relay is a convolution whose result is too large for the cache, and the pool or the separable convolution that
// reads it. Each thread takes a band of rows through both. Its only input is the image.
type relay struct {
	first, second *ir.Node
	// rows is the height of a band of the result. It does not depend on the threads, and so neither do the bits.
	rows int
}

// These count floats, but for the last.
const (
	// An image of leastRelayed leaves the cache, and a band of about bandFloats stays there beside the weights.
	leastRelayed     = 320 << 10
	bandFloats       = 64 << 10
	mostBandFloats   = 160 << 10
	mostRelayWeights = 40 << 10
	// Neighbouring bands both compute the rows at their border. A band has so many rows for each of those.
	rowsPerOverlap = 7
)

// Parts makes a relay a device.Fused.
func (op relay) Parts() []*ir.Node { return slices.Concat(partsOf(op.first), partsOf(op.second)) }

func partsOf(node *ir.Node) []*ir.Node {
	if c, ok := convolutionOf(node); ok {
		return c.nodes
	}
	return []*ir.Node{node}
}

func (op relay) Name() string { return nameOf(op.Parts()) }

func (relay) Infer([]*ir.Value) ([]ir.Type, error) { return nil, errFused }

func (op relay) MACs(_, _ []tensor.Shape) int { return macsOf(op.Parts()) }

// fuseRelays comes after the other fusions of convolutions.
func (f *fuser) fuseRelays(g *ir.Graph) {
	for _, node := range g.Nodes {
		reader := sliderOf(node)
		if reader == nil || !slides(reader) {
			continue
		}
		between := node.Inputs[0]
		if between.Node == nil || f.reads[between] != 1 || between.Shape[1:].Elements() < leastRelayed {
			continue
		}
		writer := sliderOf(between.Node)
		_, convolves := convolutionOf(between.Node)
		if writer == nil || !convolves || between.Node.Inputs[1].Shape.Elements() > mostRelayWeights {
			continue
		}
		rows, fits := bandHeight(reader)
		if fits {
			node.Op = relay{first: between.Node, second: f.original(node), rows: rows}
			node.Inputs = slices.Clone(between.Node.Inputs[:1])
		}
	}
}

// sliderOf gives the part of a node whose window slides over input 0, if the node can be computed in bands.
func sliderOf(node *ir.Node) *ir.Node {
	const withoutResidual = 3
	if node.Device == ir.NNPA || len(node.Inputs) == 0 || len(node.Inputs) > withoutResidual {
		return nil
	}
	if slices.ContainsFunc(node.Inputs[1:], func(v *ir.Value) bool { return !v.IsConstant() }) {
		return nil
	}
	slider := node
	c, convolves := convolutionOf(node)
	if convolves {
		slider = c.main
	}
	_, isConv := slider.Op.(ops.Conv)
	_, pools := slider.Op.(ops.Pool)
	if !isPlainFloat(node) || !pools && (!isConv || !convolves) {
		return nil
	}
	if c.source != nil && slides(c.source) {
		slider = c.source
	}
	// A band that read nothing but padding would have no input.
	g := slidingOf(slider)
	lastTop := (slider.Outputs[0].Shape[1]-1)*g.Stride[0] - g.Pad[0]
	if g.Pad[0] >= reachOf(g) || lastTop >= slider.Inputs[0].Shape[1] {
		return nil
	}
	return slider
}

func slidingOf(slider *ir.Node) kernel.Geometry {
	if _, isConv := slider.Op.(ops.Conv); isConv {
		return convolution{main: slider}.geometry()
	}
	return windowOf(slider).Geometry
}

// reachOf is the number of rows that a window spans.
func reachOf(g kernel.Geometry) int { return (g.Kernel[0]-1)*g.Dilation[0] + 1 }

// bandHeight chooses the rows of a band of a slider's result, and reports whether their input fits in the cache.
func bandHeight(slider *ir.Node) (rows int, fits bool) {
	const tile = 4 // the rows of one of Winograd's tiles, which a band should not cut
	g := slidingOf(slider)
	rowFloats := slider.Inputs[0].Shape[2:].Elements()
	overlap := reachOf(g) - g.Stride[0]
	rows = max(max(bandFloats/rowFloats, rowsPerOverlap*overlap)/g.Stride[0], 1)
	for rows*g.Stride[0]%tile != 0 {
		rows++
	}
	return rows, (rows*g.Stride[0]+overlap)*rowFloats <= mostBandFloats
}
