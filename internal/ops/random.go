package ops

import (
	"math/rand/v2"

	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// Random draws new float32 values of the shape in input 0 on each run: uniform in [0, 1), or standard normal.
type Random struct {
	Normal bool `json:",omitempty"`
}

func (op Random) Name() string {
	if op.Normal {
		return "RandomStandardNormal"
	}
	return "RandomUniform"
}

func (Random) Infer(in []*ir.Value) ([]ir.Type, error) {
	if err := expect(in, operand{"the shape", i32, 1}); err != nil {
		return nil, err
	}
	shape, err := knownSizes(in[0])
	return []ir.Type{{DType: tensor.Float32, Shape: shape}}, err
}

func (op Random) Eval(_, out []*tensor.Tensor) error {
	values := tensors.F32(out[0])
	for i := range values {
		// With 23 bits, as in TensorFlow, 1 + x stays below 2: dropout with keep_prob = 1 relies on that.
		if values[i] = float32(rand.Uint32()>>9) / (1 << 23); op.Normal {
			values[i] = float32(rand.NormFloat64())
		}
	}
	return nil
}

// IsPure reports whether an op always gives the same results for the same inputs.
func IsPure(op ir.Op) bool {
	switch op.(type) {
	case Random, Nested, Custom:
		return false
	}
	return true
}
