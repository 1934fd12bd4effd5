package lite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/circle"
	"github.com/tf2nnpkg/tf2nnpkg/internal/fault"
	"github.com/tf2nnpkg/tf2nnpkg/internal/limits"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
)

// File is a TensorFlow Lite model that is to be compiled.
type File struct {
	whole *circle.Foreign
	// inputNames and outputNames are those of the model's own ends, and are distinct.
	inputNames, outputNames []string
}

// Request says which part of a File to import.
type Request struct {
	Inputs, Outputs []circle.Port
	// ResetState starts every run from the saved variables. ExposeState adds an input and an output for each.
	ResetState, ExposeState bool
}

// Open decodes a file, for the signature of a key, or else for its first subgraph.
// The File, and the graphs that it gives, share data's memory.
func Open(data []byte, key string) (*File, error) {
	whole, err := openForeign(data, key)
	if err != nil {
		return nil, err
	}
	return &File{
		whole:       whole,
		inputNames:  distinct(namesOf(whole.Inputs)),
		outputNames: distinct(namesOf(whole.Outputs)),
	}, nil
}

func openForeign(data []byte, key string) (*circle.Foreign, error) {
	if key == "" {
		return openWhole(data)
	}
	return circle.OpenForeignSignature(data, key)
}

// openWhole decodes all subgraphs. If only a further signature stands in the way, its error says to choose one.
func openWhole(data []byte) (*circle.Foreign, error) {
	whole, err := circle.OpenForeign(data)
	if !errors.Is(err, fault.ErrUnsupported) {
		return whole, err
	}
	signatures, _ := circle.ForeignSignatures(data) // a damaged list offers no choice
	if len(signatures) <= 1 {
		return nil, err
	}
	first := signatures[0].Key
	if _, firstErr := circle.OpenForeignSignature(data, first); firstErr != nil {
		return nil, firstErr
	}
	err = fault.Errorf(fault.ErrUnsupported, "its %d signatures cannot be read as one model; "+
		"name the one that you want, such as its first, %q", len(signatures), first)
	return nil, fault.Advise(err, fault.Signature.To("KEY"))
}

func namesOf(ports []circle.Port) (names []string) {
	for _, port := range ports {
		names = append(names, strings.TrimSuffix(port.Name, ":0"))
	}
	return names
}

// Ports describes the named tensors. A list that is empty stands for the model's own, in their order.
func (f *File) Ports(inputs, outputs []string) (inputPorts, outputPorts []circle.Port, err error) {
	if len(inputs) == 0 {
		inputs = f.inputNames
	}
	if len(outputs) == 0 {
		outputs = f.outputNames
	}
	part, err := f.cut(inputs, outputs)
	if err != nil {
		return nil, nil, err
	}
	return part.Inputs, part.Outputs, nil
}

func (f *File) cut(inputs, outputs []string) (*circle.Foreign, error) {
	return f.whole.Cut(endsOf(inputs, f.inputNames), endsOf(outputs, f.outputNames))
}

func endsOf(names, own []string) (ends []circle.End) {
	positions := map[string]int{}
	for position, name := range own {
		positions[name] = position
	}
	for _, name := range names {
		end := circle.End{Name: strings.TrimSuffix(name, ":0")}
		end.Position, end.IsOwn = positions[end.Name]
		ends = append(ends, end)
	}
	return ends
}

// Import builds the graph between the request's inputs and outputs.
func (f *File) Import(ctx context.Context, request Request) (g *ir.Graph, warnings []string, err error) {
	inputNames := namesOf(request.Inputs)
	outputNames := namesOf(request.Outputs)
	part, err := f.cut(inputNames, outputNames)
	if err != nil {
		return nil, nil, err
	}
	for i, input := range request.Inputs {
		if err := checkInput(input.Type, part.Inputs[i].Type); err != nil {
			return nil, nil, fmt.Errorf("input %q: %w", input.Name, err)
		}
	}
	if request.ExposeState {
		part = part.ExposeState()
	}
	state := part.Inputs[len(request.Inputs):]
	g, warnings, err = part.Import(ctx, circle.ImportOptions{
		Inputs:     typesOf(slices.Concat(request.Inputs, state)),
		Flex:       importFlex,
		ResetState: request.ResetState,
	})
	if err != nil {
		return nil, nil, err
	}
	g.InputNames = slices.Concat(inputNames, namesOf(state))
	g.OutputNames = slices.Concat(outputNames, namesOf(state))
	return g, slices.Concat(warnings, differences(request, part, g)), nil
}

// checkInput refuses a type that TensorFlow Lite would. That lets any size of an input be changed.
func checkInput(given, declared ir.Type) error {
	if given.DType != declared.DType {
		return fault.Errorf(fault.ErrOption, "it is declared as %s, and is %s in the model; correct the .info file",
			infoName(given), infoName(declared))
	}
	// The converter writes no sizes for an unknown rank.
	if len(declared.Shape) > 0 && len(given.Shape) != len(declared.Shape) {
		err := fault.Errorf(fault.ErrOption, "it is declared with the shape %v, and has %v in the model; "+
			"correct the .info file, or the shape that overrides it", given.Shape, declared.Shape)
		return fault.Advise(err, fault.Shape.To("NAME=SIZES"))
	}
	return limits.CheckTensor(given.DType, given.Shape)
}

// differences warns of what the request says otherwise than the model.
func differences(request Request, part *circle.Foreign, g *ir.Graph) (warnings []string) {
	for i, input := range request.Inputs {
		if declared := part.Inputs[i]; !declared.Plain().Covers(input.Plain()) {
			warnings = append(warnings, fmt.Sprintf(
				"input %q is declared with the shape %v, and the model has %v, whose sizes it may have built in",
				input.Name, input.Shape, declared.Shape))
		}
	}
	for i, output := range request.Outputs {
		if found := g.Outputs[i].Type; output.DType != 0 && output.DType != found.DType {
			warnings = append(warnings, fmt.Sprintf(
				"output %q is declared as %s, and the model gives %s, which the package keeps",
				output.Name, infoName(output.Type), infoName(found)))
		}
	}
	return warnings
}

func infoName(t ir.Type) string { return tfproto.DataTypeOf(t.DType).InfoName() }
