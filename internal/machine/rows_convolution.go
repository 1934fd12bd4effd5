package machine

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	add(convRefusal, convCost)
	add(depthwiseRefusal, depthwiseCost)
}

// Filter is the shape of a convolution's weights. A depthwise convolution has a group for each channel.
type Filter struct {
	Kernel [2]int
	// Inputs and Outputs are the channels of one group.
	Groups, Inputs, Outputs int
}

// ConvFilter describes the filter of a Conv over an image.
func ConvFilter(image, filter tensor.Shape) Filter {
	groups := max(lastSize(image)/max(filter[3], 1), 1)
	return Filter{Kernel: ops.Kernel(filter), Groups: groups, Inputs: filter[3], Outputs: filter[0] / groups}
}

// DepthwiseFilter describes the filter of a Depthwise over an image.
func DepthwiseFilter(image, filter tensor.Shape) Filter {
	groups := max(lastSize(image), 1)
	return Filter{Kernel: ops.Kernel(filter), Groups: groups, Inputs: 1, Outputs: filter[3] / groups}
}

// GroupsAtOnce is how many groups one instruction takes. NNPA has no groups, but it works on whole sticks anyway.
// So the groups that share a stick get one filter, with zeros between them.
func (f Filter) GroupsAtOnce() int { return min(max(StickElements/max(f.Inputs, 1), 1), f.Groups) }

// IsDilated reports whether a window leaves gaps between the filter's taps.
func (f Filter) IsDilated(w ops.Window) bool {
	return w.Reach(0, f.Kernel[0]) != f.Kernel[0] || w.Reach(1, f.Kernel[1]) != f.Kernel[1]
}

// OverPatches gives the 1x1 filter that does the same work on an image whose pixels each hold a whole window.
// NNPA has no dilation, so the driver gathers such an image.
func (f Filter) OverPatches() Filter {
	f.Inputs *= f.Kernel[0] * f.Kernel[1]
	f.Kernel = [2]int{1, 1}
	return f
}

func (q question) patches(f Filter) Dims {
	return Dims{q.out[0], q.out[1], q.out[2], f.OverPatches().Inputs}
}

func convRefusal(q question, op ops.Conv) string {
	return q.filterRefusal(op.Window, ConvFilter(q.in[0], q.in[1]))
}

func depthwiseRefusal(q question, op ops.Depthwise) string {
	return q.filterRefusal(op.Window, DepthwiseFilter(q.in[0], q.in[1]))
}

func (q question) filterRefusal(w ops.Window, f Filter) string {
	if reason := q.computedOperand("filter", "bias"); reason != "" {
		return reason
	}
	if f.IsDilated(w) {
		return q.dilationRefusal(f)
	}
	if reason := q.channelsRefusal(f); reason != "" {
		return reason
	}
	x := q.in[0]
	unpadded := w.Paddings(x, f.Kernel) == [2][2]int{}
	if unpadded && q.IsWhole(x, f.Kernel, MaxWholeConvWindow) {
		return ""
	}
	return q.windowRefusal(w, f.Kernel, MaxConvStride)
}

func (q question) mostInputChannels() int { return min(q.MaxSize[2], q.MaxSize[3]) }

func (q question) channelsRefusal(f Filter) string {
	inputs, outputs := f.GroupsAtOnce()*f.Inputs, f.GroupsAtOnce()*f.Outputs
	switch {
	case inputs > q.mostInputChannels():
		return fmt.Sprintf("it has more input channels than NNPA's limit of %d", q.mostInputChannels())
	case f.Groups > 1 && outputs > q.MaxSize[3]:
		return fmt.Sprintf("its groups have more output channels than NNPA's limit of %d", q.MaxSize[3])
	case Dims{f.Kernel[0], f.Kernel[1], inputs, f.Groups * f.Outputs}.Bytes() > maxStickBytes:
		return "its filter would take more than 1 GiB in sticks"
	}
	return ""
}

func (q question) dilationRefusal(f Filter) string {
	switch {
	case f.Groups > 1:
		return "NNPA has no dilated convolution that is depthwise or grouped"
	case f.OverPatches().Inputs > q.mostInputChannels():
		return fmt.Sprintf("it is dilated, and its sums are longer than NNPA's limit of %d", q.mostInputChannels())
	case q.patches(f).Bytes() > maxStickBytes:
		return "it is dilated, and its windows would take more than 1 GiB in sticks"
	}
	return q.channelsRefusal(f.OverPatches())
}

// A convolution is priced as a product for each tap of its filter and each row of its result.
// Its activation is part of the same instruction.
func convCost(q question, op ops.Conv) times {
	f := ConvFilter(q.in[0], q.in[1])
	onCPU := q.product(q.rowProducts(f), q.out[2], f.Inputs, q.out[3]).cpu
	return times{cpu: onCPU, nnpa: q.filtering(op.Window, f)}
}

// On the CPU, a depthwise convolution uses each value that it loads only once,
// so it is an elementwise product for each tap.
func depthwiseCost(q question, op ops.Depthwise) times {
	f := DepthwiseFilter(q.in[0], q.in[1])
	onCPU := q.add.cpu.at(timesOver(q.out, f.Kernel[0]*f.Kernel[1]))
	return times{cpu: onCPU, nnpa: q.filtering(op.Window, f)}
}

func (q question) rowProducts(f Filter) int {
	return tensor.Shape{q.out[0], q.out[1], f.Kernel[0], f.Kernel[1]}.Elements()
}

// filtering is the time of any convolution on NNPA, with its copies.
func (q question) filtering(w ops.Window, f Filter) Picoseconds {
	if f.IsDilated(w) {
		const paddedByNNPA = 0 // the size of the largest image that needs no copy for its padding
		copies := q.framing(w, f.Kernel, paddedByNNPA).plus(q.copying(q.patches(f)))
		return copies.plus(q.blocks(f.OverPatches()))
	}
	return q.framing(w, f.Kernel, q.MaxSize[2]).plus(q.blocks(f))
}

// blocks is the time of a convolution's instructions. If its groups need several, each takes one image,
// and channels that do not start at a stick are copied.
func (q question) blocks(f Filter) Picoseconds {
	groups, width := f.GroupsAtOnce(), q.out[2]
	inputs, outputs := groups*f.Inputs, groups*f.Outputs
	if groups == f.Groups {
		return q.product(q.rowProducts(f), width, inputs, outputs).nnpa
	}
	block := q.product(tensor.Shape{q.out[1], f.Kernel[0], f.Kernel[1]}.Elements(), width, inputs, outputs).nnpa
	if inputs%StickElements != 0 {
		block = block.plus(q.copying(Dims{1, q.in[0][1], q.in[0][2], inputs}))
	}
	if outputs%StickElements != 0 {
		block = block.plus(q.copying(Dims{1, q.out[1], width, outputs}))
	}
	return block.repeated(Up(f.Groups, groups) / groups).repeated(q.out[0])
}
