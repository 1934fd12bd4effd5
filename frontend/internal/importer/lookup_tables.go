package importer

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/tf2nnpkg/tf2nnpkg/internal/build"
	"github.com/tf2nnpkg/tf2nnpkg/internal/compose"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tensors"
	"github.com/tf2nnpkg/tf2nnpkg/internal/tfproto"
	"github.com/tf2nnpkg/tf2nnpkg/ir"
	"github.com/tf2nnpkg/tf2nnpkg/ir/tensor"
)

// No table reaches the IR. Its handle is a constant of its own, which passes through calls, loops and conditionals
// as any constant does. Filling a table happens here, once, and a lookup reads the entries as two more constants.

// tableKey is the same for all the nodes that mean one table.
type tableKey struct {
	container, name string
	// owner is the node of a table that is not shared.
	owner *tfproto.NodeDef
}

// lookupTable is a table as the import has left it so far.
type lookupTable struct {
	key    tableKey
	handle *ir.Value
	// entries has each key once. It has no rows until the table is filled.
	entries  compose.Table
	isFilled bool
	// isMutable is false for a table that is filled once.
	isMutable bool
	// reserved has the keys with which a dense table marks its free buckets, and buckets those of its checkpoint.
	reserved []*ir.Value
	buckets  *compose.Table
	// fault says why the entries are not known.
	fault *nodeFault
}

// lookupTables is what an import knows of a graph's tables.
type lookupTables struct {
	byKey    map[tableKey]*lookupTable
	byHandle map[*ir.Value]*lookupTable
	// exist says that the graph or one of its functions makes a table.
	exist bool
	// loading says that the nodes which are being imported run once, before all runs.
	loading bool
}

func newLookupTables(graph *tfproto.GraphDef) lookupTables {
	exist := slices.ContainsFunc(graph.GetNode(), (*tfproto.NodeDef).IsTable)
	for _, function := range graph.GetLibrary().GetFunction() {
		exist = exist || slices.ContainsFunc(function.GetNodeDef(), (*tfproto.NodeDef).IsTable)
	}
	return lookupTables{byKey: map[tableKey]*lookupTable{}, byHandle: map[*ir.Value]*lookupTable{}, exist: exist}
}

func (t lookupTables) isHandle(v value) bool { return t.byHandle[v.tensor] != nil }

// effectsOf names the nodes that a function runs beside its results, if they may fill or change a table.
func (t lookupTables) effectsOf(function *tfproto.FunctionDef, nodes index) []string {
	if !t.exist {
		return nil
	}
	names := slices.Sorted(maps.Values(function.GetControlRet()))
	return slices.DeleteFunc(names, func(name string) bool { return nodes[name] == nil })
}

// loadModel does what TensorFlow does before the first run: it restores the tables, and runs the init op.
func (im *importer) loadModel(nodes index) {
	im.tables.loading = true
	defer func() { im.tables.loading = false }()
	start := im.Flow.Now()
	switch {
	case !im.tables.exist:
	case im.isFrozen():
		im.run(im.newBody(nodes, nil, nil, graphReference, im.initialisers(nodes)...), nil, nil)
	default:
		im.restoreTables(nodes)
	}
	im.Flow.RollBack(start)
	im.runInitOp(nodes)
}

// restoreTables fills the tables that the checkpoint has.
func (im *importer) restoreTables(nodes index) {
	var names []string
	for _, def := range im.graph.GetNode() {
		if keys, _ := def.SavedEntries(); keys != nil {
			names = append(names, def.GetName())
		}
	}
	for i, handle := range im.run(im.newBody(nodes, nil, names, graphReference), nil, nil) {
		t := im.tables.byHandle[handle.tensor]
		if t == nil || t.fault != nil { // its readers fail
			continue
		}
		n := &node{importer: im, vertex: &vertex{def: nodes[names[i]]}}
		keys, values := n.def.SavedEntries()
		t.fault = im.attempt(n.def, func() { n.fill(t, n.constantOf(keys), n.constantOf(values)) })
	}
}

// initialisers stands in for the init op that a frozen graph lacks. It names the node that tf.tables_initializer
// makes, and each node that fills a table which is not mutable.
func (im *importer) initialisers(nodes index) (names []string) {
	for _, def := range im.graph.GetNode() {
		if def.GetName() == "init_all_tables" || fillsStaticTable(def, nodes) {
			names = append(names, def.GetName())
		}
	}
	return names
}

func (im *importer) isFrozen() bool { return im.request.ReadAsset == nil }

func fillsStaticTable(def *tfproto.NodeDef, nodes index) bool {
	fills := strings.HasPrefix(def.GetOp(), "InitializeTable") || strings.HasPrefix(def.GetOp(), "LookupTableImport")
	if !fills || len(def.GetInput()) == 0 || isForTraining(def) {
		return false
	}
	return strings.HasPrefix(nodes[nodeOf(def.GetInput()[0])].GetOp(), "HashTable")
}

// importTable gives the handle of the table that a node makes, or that an earlier one of its name has made.
func importTable(n *node) *ir.Value {
	n.skip("key_dtype", "value_dtype", "value_shape", "initial_num_buckets", "max_load_factor")
	key := tableKey{container: n.text("container", ""), name: n.text("shared_name", "")}
	sharesNodeName := n.flag("use_node_name_sharing", false)
	switch {
	case key.name != "":
	case sharesNodeName:
		key.name = n.def.GetName()
	default:
		key = tableKey{name: n.pathOf(n.def), owner: n.def}
	}
	t := n.tables.byKey[key]
	if t == nil {
		t = n.newTable(key)
		n.tables.byKey[key] = t
		n.tables.byHandle[t.handle] = t
	}
	return t.handle
}

func (n *node) newTable(key tableKey) *lookupTable {
	valueShape := n.attr("value_shape").GetShape().Sizes()
	if !valueShape.Static() {
		failDamaged("its values have the shape %v", valueShape)
	}
	noRows := func(dtype tensor.DType, row tensor.Shape) *ir.Value {
		return ir.Constant(tensors.Zeros(dtype, slices.Concat(tensor.Shape{0}, row)))
	}
	t := &lookupTable{
		key:       key,
		handle:    newHandle(),
		isMutable: strings.Contains(n.op(), "Mutable"),
		fault:     n.findings.changedTables[key],
		entries: compose.Table{
			Keys:   noRows(n.dtype("key_dtype", 0), nil),
			Values: noRows(n.dtype("value_dtype", 0), valueShape),
		},
	}
	for i := range n.inputs {
		if len(n.in(i).Shape) > 0 {
			build.Fail("its keys are vectors, which is not supported; export the model with a table of scalar keys")
		}
		t.reserved = append(t.reserved, n.Computed(n.in(i)))
	}
	return t
}

// newHandle makes a constant that no other equals, since strings are never pooled.
func newHandle() *ir.Value { return ir.Constant(tensors.FromStrings(nil, "table")) }

var (
	errUnknownTable = errors.New("which table it means is known only in a run; " +
		"export a model that reads each table by its own name")
	errTableChanges = errors.New("it changes a table that the outputs read, and a package's tables are constants; " +
		"export a signature that only reads the table")
	errNeverFilled = errors.New("its table is never initialised from constants or from a text file; " +
		"export a SavedModel whose init op or main op does so. " +
		"If a dataset fills it, give the keys and values of its export() to a KeyValueTensorInitializer")
	errLostEntries = errors.New("its table is mutable, and a frozen graph does not keep the entries of one; " +
		"export a SavedModel and compile that")
)

// table gives the table whose handle is input 0.
func (n *node) table() *lookupTable {
	require(n.value(0))
	t := n.tables.byHandle[n.value(0).tensor]
	if t == nil {
		build.Check(errUnknownTable)
	}
	return t
}

// filledTable is table for a node that reads the entries.
func (n *node) filledTable() *lookupTable {
	t := n.table()
	require(value{fault: t.fault})
	if t.isMutable && !t.isFilled && n.isFrozen() {
		build.Check(errLostEntries)
	}
	if !t.isMutable && !t.isFilled {
		build.Check(errNeverFilled)
	}
	return t
}

// changesTable adds the row of an op that changes the table in input 0. Such a node has no results,
// so a failure goes to the table.
func (t table) changesTable(names string, change func(n *node, t *lookupTable)) {
	t.lenient(names, func(n *node) []value {
		defer n.skip(slices.Collect(maps.Keys(n.def.GetAttr()))...)
		isCertain := len(n.assumed) == 0 && n.rolled == 0
		happensOnce := isCertain && n.tables.loading
		for _, t := range n.tablesMeant() {
			switch {
			case t.fault != nil:
			case !n.tables.isHandle(n.value(0)), t.isMutable && !happensOnce:
				n.giveUpTable(t)
			case isCertain:
				t.fault = n.attempt(n.def, func() {
					change(n, t)
					n.checkAttributes()
				})
			}
		}
		return nil
	})
}

// tablesMeant gives the table of input 0, or every mutable one if only a run can tell which that is.
func (n *node) tablesMeant() []*lookupTable {
	if n.tables.isHandle(n.value(0)) {
		return []*lookupTable{n.table()}
	}
	all := slices.Collect(maps.Values(n.tables.byKey))
	return slices.DeleteFunc(all, func(t *lookupTable) bool { return !t.isMutable })
}

// giveUpTable notes that a run changes a table. That spoils the lookups before it too, so the import is done again.
func (n *node) giveUpTable(t *lookupTable) {
	t.fault = &nodeFault{def: n.def, caller: n.paths.caller, err: errTableChanges}
	if n.findings.changedTables == nil {
		n.findings.changedTables = map[tableKey]*nodeFault{}
	}
	n.findings.changedTables[t.key] = t.fault
	n.findings.grown = true
}
