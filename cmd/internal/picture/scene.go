package picture

import (
	"fmt"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/cli"
	"github.com/tf2nnpkg/tf2nnpkg/cmd/internal/picture/layout"
	"github.com/tf2nnpkg/tf2nnpkg/internal/ops"
	"github.com/tf2nnpkg/tf2nnpkg/internal/quantize"
)

// scene is what the page's script draws.
type scene struct {
	// Boxes has the inputs, then the ops, and then the outputs.
	Boxes []box  `json:"boxes"`
	Edges []edge `json:"edges"`
	// Frames has the whole picture, and then the graphs of loops and conditionals.
	Frames []outline `json:"frames"`
}

// box is an input, an op or an output.
type box struct {
	layout.Rect
	Frame int `json:"frame"`
	// Name, Kind, Sources and Reason are what a search looks in.
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`
	Sources []string `json:"sources"`
	Reason  string   `json:"reason"`
	// Device is "" for an input or an output.
	Device string `json:"device"`
	// Title and Caption fit into the box.
	Title   string `json:"title"`
	Caption string `json:"caption"`
	// The panel has Summary above the box's numbers and neighbours, and Details below them.
	Summary []fact `json:"summary"`
	Details []fact `json:"details"`
	// Time is in microseconds.
	Time  *float64 `json:"time,omitzero"`
	Error *float64 `json:"error,omitzero"`
	Added *float64 `json:"added,omitzero"`
	// Carried has the boxes that it reads from the previous turn of its loop. They have no edge.
	Carried []int `json:"carried"`
	from    []int
}

type fact struct {
	Heading string   `json:"heading"`
	Lines   []string `json:"lines"`
}

func factOf(heading string, lines ...string) fact { return fact{Heading: heading, Lines: lines} }

type edge struct {
	From int    `json:"from"`
	To   int    `json:"to"`
	Path string `json:"path"`
}

type outline struct {
	layout.Rect
	Role string `json:"role"`
	// Owner is the box of the loop or the conditional.
	Owner int `json:"owner"`
}

func (m *Model) scene() scene {
	s := scene{Boxes: m.boxes()}
	var g layout.Graph
	for _, b := range s.Boxes {
		g.Nodes = append(g.Nodes, layout.Node{From: b.from, Frame: b.Frame})
	}
	for _, f := range m.frames {
		g.Parents = append(g.Parents, f.parent)
	}
	drawing := layout.Draw(g)
	for i, place := range drawing.Boxes {
		s.Boxes[i].Rect = place
	}
	for i, f := range m.frames {
		s.Frames = append(s.Frames, outline{Rect: drawing.Frames[i], Role: f.role, Owner: len(m.Inputs) + f.owner})
	}
	for _, e := range drawing.Edges {
		s.Edges = append(s.Edges, edge{From: e.From, To: e.To, Path: pathThrough(e.Points)})
	}
	return s
}

// pathThrough gives an SVG path that passes each point going down.
func pathThrough(points []layout.Point) string {
	at := points[0]
	path := fmt.Appendf(nil, "M%d %d", at.X, at.Y)
	for _, next := range points[1:] {
		if next.X == at.X {
			path = fmt.Appendf(path, "V%d", next.Y)
		} else {
			middle := (at.Y + next.Y) / 2
			path = fmt.Appendf(path, "C%d %d %d %d %d %d", at.X, middle, next.X, middle, next.X, next.Y)
		}
		at = next
	}
	return string(path)
}

func (m *Model) boxes() (boxes []box) {
	for _, t := range m.Inputs {
		boxes = append(boxes, m.endBox("Input", t))
	}
	for _, op := range m.Ops {
		boxes = append(boxes, m.opBox(op))
	}
	for _, t := range m.Outputs {
		boxes = append(boxes, m.endBox("Output", t))
	}
	return boxes
}

// boxIndices turns the origins of Op.from into places among the boxes.
func (m *Model) boxIndices(from []int) (indices []int) {
	for _, i := range from {
		if i < 0 {
			indices = append(indices, -1-i)
		} else {
			indices = append(indices, len(m.Inputs)+i)
		}
	}
	return indices
}

// A box has room for this many characters of its title, which is bold, and of its caption.
const longestTitle, longestCaption = 21, 24

// tail keeps the end of a name, which tells it from its neighbours.
func tail(text string, longest int) string {
	runes := []rune(text)
	if len(runes) > longest {
		return "…" + string(runes[len(runes)-longest+1:])
	}
	return text
}

func (m *Model) endBox(role string, t Tensor) box {
	typeText := t.DType + t.Shape.String()
	return box{
		Name:    t.Name,
		Kind:    role,
		Title:   tail(t.Name, longestTitle),
		Caption: tail(typeText, longestCaption),
		Summary: []fact{factOf(role, t.Name), factOf("Type", typeText)},
		from:    m.boxIndices(t.from),
	}
}

func (m *Model) opBox(op Op) box {
	kind := op.Op + " · " + op.Device
	summary := []fact{factOf("Node", op.Node), factOf("Op", kind), factOf("Reason", op.Reason)}
	if quantize.IsQuantized(op.node) {
		summary = append(summary, factOf("Arithmetic", op.Arithmetic))
	}
	caption := "no result" // as of a check
	if len(op.Results) > 0 {
		plain, _, _ := strings.Cut(op.Results[0], " (") // a scale would not fit
		caption = strings.TrimPrefix(plain, "float32")
	}
	return box{
		Frame:   op.frame,
		Name:    op.Node,
		Kind:    kind,
		Sources: op.Sources,
		Reason:  op.Reason,
		Device:  op.Device,
		Title:   tail(strings.TrimPrefix(kind, "Quantized"), longestTitle), // the caption tells that
		Caption: tail(caption, longestCaption),
		Summary: summary,
		Details: []fact{
			factOf("Cost", m.costOf(op)...),
			factOf("Reads", op.Operands...),
			factOf("Gives", op.Results...),
			factOf("Equals", op.Tensors...),
			factOf("Stands for", op.Sources...),
		},
		Time:    new(op.Estimate.TargetUS),
		Error:   op.Error,
		Added:   op.Added,
		Carried: m.boxIndices(op.carried),
		from:    m.boxIndices(op.from),
	}
}

func (m *Model) costOf(op Op) []string {
	work := cli.Quantity(float64(op.MACs), "MAC")
	if op.Estimate.Runs != 1 {
		work += fmt.Sprintf(" in %d runs", op.Estimate.Runs)
	}
	lines := []string{work}
	if op.Microseconds != nil {
		lines = append(lines, fmt.Sprintf("each run takes, on %s, about %.1f µs on NNPA, %.1f µs on the CPU",
			m.Target, op.Microseconds["NNPA"], op.Microseconds["CPU"]))
	}
	if _, isNested := op.node.Op.(ops.Nested); isNested {
		lines = append(lines, "the ops in its frames have costs of their own")
	}
	if op.Estimate.ConversionsUS > 0 {
		lines = append(lines, fmt.Sprintf("conversions take %.1f µs of its estimated time", op.Estimate.ConversionsUS))
	}
	return lines
}
