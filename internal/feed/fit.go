package feed

import (
	"fmt"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Fit gives an array the input's width of float or integer, which NumPy's defaults often differ from.
func Fit(t *tensor.Tensor, port Port) (*tensor.Tensor, error) {
	fitted, err := converted(t, port.DType)
	if err != nil {
		return nil, fault.Errorf(fault.ErrInput, "input %q is %v, and the file holds %w", port.Name, port.DType, err)
	}
	if port.Scale != 0 && fitted.DType() != port.DType {
		return nil, fault.Errorf(fault.ErrInput, "input %q takes %v, and the file holds %v; %s",
			port.Name, port.typeOf(), t, port.howToStore())
	}
	if !port.typeOf().Covers(ir.TypeOf(fitted)) {
		return nil, fault.Errorf(fault.ErrInput, "input %q takes %v, and the file holds %v; "+
			"save it with that type and shape, or compile with other sizes", port.Name, port.typeOf(), t)
	}
	return fitted, nil
}

// howToStore is the advice for real numbers that are given to a quantised input. A plain cast would spoil them.
func (p Port) howToStore() string {
	lowest, highest := ops.IntegerRange(p.DType)
	return fmt.Sprintf("the input is quantised, so give round(x / %v) + %d for each real number x, from %d to %d",
		p.Scale, p.ZeroPoint, lowest, highest)
}

// converted gives an array in another type of its own kind, and any other array as it is.
// The error describes the values that do not fit.
func converted(t *tensor.Tensor, to tensor.DType) (*tensor.Tensor, error) {
	from := t.DType()
	floats := tensors.IsFloat(from) && tensors.IsFloat(to)
	integers := tensors.IsInteger(from) && (tensors.IsInteger(to) || to == tensor.Bool)
	if from == to || !floats && !integers {
		return t, nil
	}
	result := tensors.Zeros(to, t.Shape())
	tensors.Convert(result, t)
	if integers {
		if !slices.Equal(tensors.Ints(result), tensors.Ints(t)) {
			return nil, fmt.Errorf("%v values that do not fit it", from)
		}
		return result, nil
	}
	for _, x := range tensors.Floats(t) {
		if tensors.Overflows(x, to) {
			return nil, fmt.Errorf("%v, which is beyond that type's range", x)
		}
	}
	return result, nil
}
