package savedmodel

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/signature"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

const (
	defaultSignature = "serving_default"
	// callMethod is the function that Python runs when a model itself is called.
	callMethod = "__call__"
)

// chooseSignature gives the signature of a key, or else one for the model's function of that name.
// Without a key it is serving_default, or the only one. A model with none stands for its __call__, or only function.
func (m *Model) chooseSignature(meta *tfproto.MetaGraphDef, key string) (*tfproto.SignatureDef, error) {
	signatures := meta.GetSignatureDef()
	callables := m.objects.callables()
	keys := signatureKeys(meta)
	usual := defaultSignature
	if len(keys) == 0 {
		keys = slices.Sorted(maps.Keys(callables))
		usual = callMethod
	}
	if len(keys) == 1 {
		usual = keys[0]
	}
	key = cmp.Or(key, usual)
	switch {
	case signatures[key] != nil:
		return signatures[key], nil
	case callables[key] != nil:
		return m.addCall(key, callables[key])
	case len(keys) == 0:
		return nil, fault.Errorf(fault.ErrUnsupported,
			"it has no signature, and no function to call; export it again with model.export(folder), "+
				"or with tf.saved_model.save(model, folder, signatures=function)")
	}
	_, err := signature.Find(keys, key)
	return nil, err
}

// Ends are the inputs or the outputs of a signature. A sparse or ragged tensor stands there as its parts.
type Ends struct {
	// Names are sorted by their keys. The parts of one tensor are in TensorFlow's order.
	Names   []string
	Tensors map[string]*tfproto.TensorInfo
}

func endsOf(entries map[string]*tfproto.TensorInfo) Ends {
	ends := Ends{Tensors: map[string]*tfproto.TensorInfo{}}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		names, parts := partsOf(entries[key])
		if len(parts) == 0 {
			ends.add(key, entries[key])
		}
		for i, part := range parts {
			name := key + "/" + names[i]
			for entries[name] != nil || ends.Tensors[name] != nil {
				name += "_"
			}
			ends.add(name, part)
		}
	}
	return ends
}

func (e *Ends) add(name string, info *tfproto.TensorInfo) {
	e.Names = append(e.Names, name)
	e.Tensors[name] = info
}

// partsOf gives the tensors that make up an entry, with the names that Python gives them. A dense one has none.
func partsOf(entry *tfproto.TensorInfo) (names []string, parts []*tfproto.TensorInfo) {
	sparseNames := []string{"indices", "values", "dense_shape"}
	if sparse := entry.GetCooSparse(); sparse != nil {
		rank := len(entry.GetTensorShape().GetDim())
		if rank == 0 {
			rank = tensor.Unknown
		}
		return sparseNames, []*tfproto.TensorInfo{
			{Name: sparse.GetIndicesTensorName(), TensorShape: shapeMessage(tensor.Shape{tensor.Unknown, rank})},
			{Name: sparse.GetValuesTensorName(), TensorShape: shapeMessage(tensor.Shape{tensor.Unknown})},
			{Name: sparse.GetDenseShapeTensorName(), TensorShape: shapeMessage(tensor.Shape{rank})},
		}
	}
	parts = entry.GetCompositeTensor().GetComponents()
	class := entry.GetCompositeTensor().GetTypeSpec().GetTypeSpecClass()
	if class == tfproto.TypeSpec_SPARSE_TENSOR_SPEC && len(parts) == len(sparseNames) {
		return sparseNames, parts
	}
	for i := range parts {
		switch {
		case class != tfproto.TypeSpec_RAGGED_TENSOR_SPEC:
			names = append(names, fmt.Sprintf("part_%d", i))
		case i == 0:
			names = append(names, "flat_values")
		default:
			names = append(names, fmt.Sprintf("row_splits_%d", i-1))
		}
	}
	return names, parts
}
