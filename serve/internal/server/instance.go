package server

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/tf2nnpkg/tf2nnpkg/backend/infer"
	"github.com/tf2nnpkg/tf2nnpkg/internal/suggest"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
	"github.com/tf2nnpkg/tf2nnpkg/serve/internal/batch"
)

// instance is one load of a model's package, as its default signature, or else as one of the others.
// A request uses the same load from start to end, whatever is reloaded.
type instance struct {
	*batch.Runner
	model  *model
	opened *infer.Model
	// key is "" for a package that records none.
	key string
	// others has the further signatures. Only the default has them, and counts the users.
	others []*instance
	// users counts the requests that have acquired it.
	users sync.WaitGroup
}

func (i *instance) release() { i.users.Done() }

func (i *instance) close() {
	i.users.Wait()
	for _, each := range i.signatures() {
		each.Close()
	}
}

func (i *instance) infer(ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	outputs, err := i.Run(ctx, inputs)
	if errors.Is(err, batch.ErrFull) {
		return nil, i.model.queueFull()
	}
	return outputs, err
}

// inferForREST refuses the outputs that the REST protocols have no type for.
func (i *instance) inferForREST(ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	outputs, err := i.infer(ctx, inputs)
	if err != nil {
		return nil, err
	}
	for _, t := range outputs {
		if t.DType() == tensor.Complex64 {
			return nil, wrongInput("an output has complex numbers, which this protocol lacks; use gRPC")
		}
	}
	return outputs, nil
}

func (i *instance) inputIndex(name string) (int, error)  { return indexOf("input", name, i.Inputs) }
func (i *instance) outputIndex(name string) (int, error) { return indexOf("output", name, i.Outputs) }

// indexOf finds an input or an output by its name, which may end in TensorFlow's ":0".
func indexOf(role, name string, infos []infer.Info) (int, error) {
	plain := strings.TrimSuffix(name, ":0")
	for k, info := range infos {
		if info.Name == plain {
			return k, nil
		}
	}
	names := make([]string, len(infos))
	for k, info := range infos {
		names[k] = info.Name
	}
	const longestShown = 200
	name = name[:min(len(name), longestShown)]
	hint := suggest.Hint(name, slices.Values(names))
	return 0, wrongInput("the model has no %s %q%s; its %ss are %q", role, name, hint, role, names)
}

func givenTwice(input string) error { return wrongInput("input %q is given twice", input) }
