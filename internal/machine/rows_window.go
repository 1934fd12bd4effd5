package machine

import (
	"fmt"

	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

func init() {
	add(poolRefusal, poolCost)
}

// IsWhole reports whether a window is all of an image, and within a limit. NNPA takes that with strides of 0.
func (t Target) IsWhole(x tensor.Shape, window [2]int, limit int) bool {
	height, width := x[1], x[2]
	return window == [2]int{height, width} && max(height, width) <= min(limit, t.MaxSize[1], t.MaxSize[2])
}

func (t Target) windowRefusal(w ops.Window, window [2]int, maxStride int) string {
	limit := min(MaxWindow, t.MaxSize[0], t.MaxSize[1], t.MaxSize[2])
	switch {
	case max(window[0], window[1]) > limit:
		return fmt.Sprintf("its window %v is past NNPA's limit of %d", window, limit)
	case max(w.Stride[0], w.Stride[1]) > maxStride:
		return fmt.Sprintf("its stride %v is past NNPA's limit of %d", w.Stride, maxStride)
	}
	return ""
}

func poolRefusal(q question, op ops.Pool) string {
	x := q.in[0]
	padded := op.Paddings(x, op.Size) != [2][2]int{}
	limit := min(MaxPoolInput, q.MaxSize[1], q.MaxSize[2])
	switch {
	case !padded && q.IsWhole(x, op.Size, MaxWholePoolWindow):
		return ""
	case padded && max(x[1], x[2]) > limit:
		const format = "its input is wider or higher than NNPA's limit of %d, and a padded pool cannot be split"
		return fmt.Sprintf(format, limit)
	}
	return q.windowRefusal(op.Window, op.Size, MaxPoolStride)
}

func poolCost(q question, op ops.Pool) times {
	images, height := q.out[0], q.out[1]
	width, channels := q.out[2], q.out[3]
	spent := q.mean.over(Dims{images * height, op.Size[0] * op.Size[1], width, channels})
	return q.activated(spent, Image(q.out)).withCopies(q.framing(op.Window, op.Size, MaxPoolInput))
}
