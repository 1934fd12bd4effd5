"""Makes testdata/tables.zip: SavedModels whose lookup tables come from constants, a checkpoint or a text file.

Each takes x. Its outputs are what TensorFlow gives once it has loaded the files, unless it fails to.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from archive import pack
from recipe import keras, raw, storable, tf, v1

import numpy as np

PLACES = np.array([["Oslo"], ["?"], ["東京"], ["Lima"], ["Rome"]], object)
CODES = np.array([3, 0, 12, 7, -7], np.int64)
LINES = "Lima,7, 0.5\r\nOslo,-7,1e3,more\n東京, 12 ,-2\nRome,3,4"
FROM_FILE = tf.lookup.TextFileIndex
Make = Callable[[Path], None]


def record(folder: Path, x: np.ndarray) -> None:
    np.save(folder / "input_0.npy", storable(x))
    with tf.Graph().as_default(), v1.Session() as session:
        signature = v1.saved_model.load(session, ["serve"], str(folder)).signature_def["serving_default"]
        names = [signature.outputs[key].name for key in sorted(signature.outputs)]
        for index, value in enumerate(session.run(names, {signature.inputs["x"].name: x})):
            np.save(folder / f"expected_{index}.npy", storable(value))


def version_2(folder: Path, x: np.ndarray, held: Any, serve: Callable[[Any], list[Any]]) -> None:
    module = tf.Module()
    module.held = held
    spec = tf.TensorSpec([None, *x.shape[1:]], tf.string if x.dtype == object else x.dtype, "x")
    function = tf.function(lambda x: {f"y{i}": y for i, y in enumerate(serve(x))}, input_signature=[spec])
    tf.saved_model.save(module, str(folder), function)
    record(folder, x)


def version_1(folder: Path, x: np.ndarray, build: Callable[[Any], list[Any]], fails: bool = False) -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        given = v1.placeholder(tf.string if x.dtype == object else x.dtype, [None, *x.shape[1:]])
        outputs = {f"y{i}": y for i, y in enumerate(build(given))}
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": v1.saved_model.predict_signature_def({"x": given}, outputs)},
            assets_collection=v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=v1.tables_initializer(),
        )
        builder.save()
    try:
        record(folder, x)
    except tf.errors.FailedPreconditionError:
        assert fails
    else:
        assert not fails


def text_file(folder: Path) -> str:
    path = folder.parent / "words.txt"
    path.write_bytes(LINES.encode())
    return str(path)


def from_file(folder: Path, *columns: Any, **options: Any) -> Any:
    initialiser = tf.lookup.TextFileInitializer(text_file(folder), *columns, delimiter=",", **options)
    return tf.lookup.StaticHashTable(initialiser, "none" if columns[2] == tf.string else -1)


def assets(folder: Path) -> None:
    tables = [
        from_file(folder, tf.string, 0, tf.int64, FROM_FILE.LINE_NUMBER, value_index_offset=5, vocab_size=3),
        from_file(folder, tf.string, 0, tf.float32, 2),
        from_file(folder, tf.string, 0, tf.int32, 1, value_index_offset=100),
        from_file(folder, tf.string, 0, tf.string, FROM_FILE.WHOLE_LINE),
    ]
    version_2(folder, PLACES, tables, lambda x: [table.lookup(x) for table in tables] + [tables[0].size()])


def old_assets(folder: Path) -> None:
    def build(x: Any) -> list[Any]:
        table = raw.HashTable(key_dtype=tf.int64, value_dtype=tf.float64)
        fill = raw.InitializeTableFromTextFile(
            table_handle=table, filename=asset(text_file(folder)), key_index=1, value_index=2, delimiter=","
        )
        v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, fill)
        by_line = from_file(folder, tf.int64, FROM_FILE.LINE_NUMBER, tf.string, 0)
        return [raw.LookupTableFind(table_handle=table, keys=x, default_value=np.float64(9)), by_line.lookup(x)]

    version_1(folder, CODES, build)


def asset(path: str) -> Any:
    name = tf.constant(path)
    v1.add_to_collection(v1.GraphKeys.ASSET_FILEPATHS, name)
    return name


def checkpoint(folder: Path) -> None:
    kinds = tf.lookup.experimental
    tables = [
        kinds.MutableHashTable(tf.string, tf.int64, -1),
        kinds.MutableHashTable(tf.string, tf.float32, [0.5, 1.5]),
        kinds.DenseHashTable(tf.string, tf.int64, -2, empty_key="", deleted_key="$", initial_num_buckets=8),
    ]
    for table, values in zip(
        tables,
        (np.array([1, 2, 3], np.int64), np.array([[1, 2], [3, 4], [5, 6]], np.float32), np.array([4, 5, 6], np.int64)),
    ):
        table.insert(["Oslo", "東京", "Rome"], values)
        table.remove(tf.constant(["Rome"]))

    def serve(x: Any) -> list[Any]:
        own_defaults = tables[0].lookup(x, tf.strings.to_hash_bucket_fast(x, 99))
        exported = [tf.reduce_sum(tables[1].export()[1], 0), tables[2].export()[0], tables[2].size()]
        return [table.lookup(x) for table in tables] + [own_defaults, *exported]

    version_2(folder, PLACES, tables, serve)


def saved_again(folder: Path) -> None:
    """A model that was loaded makes its tables by calling functions."""
    with tempfile.TemporaryDirectory() as scratch:
        module = tf.Module()
        module.table = tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, -1)
        module.table.insert(CODES[:2], CODES[2:4])
        module.find = tf.function(module.table.lookup, input_signature=[tf.TensorSpec([None], tf.int64)])
        tf.saved_model.save(module, scratch)
        loaded = tf.saved_model.load(scratch)
        version_2(folder, CODES, loaded, lambda x: [loaded.find(x)])


def filled_on_loading(folder: Path) -> None:
    """The main op fills each of the other kinds of table, in steps."""
    types = {"key_dtype": tf.int64, "value_dtype": tf.float32}

    def build(x: Any) -> list[Any]:
        old = [
            raw.MutableHashTable(**types),
            raw.MutableHashTableOfTensors(**types, value_shape=[1]),
        ]
        dense = raw.MutableDenseHashTableV2(empty_key=np.int64(-1), deleted_key=np.int64(-2), value_dtype=tf.float32)
        outputs = []
        for table, shape in zip(old, ([], [1])):
            keys, values = np.array([3, 7, 3], np.int64), np.array([1, 2, 3], np.float32).reshape([3, *shape])
            with tf.control_dependencies([raw.LookupTableImport(table_handle=table, keys=keys, values=values)]):
                fill = raw.LookupTableInsert(table_handle=table, keys=keys + 4, values=values * 10)
            v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, fill)
            outputs.append(raw.LookupTableFind(table_handle=table, keys=x, default_value=tf.zeros(shape)))
        outputs.append(tf.reduce_sum(raw.LookupTableExport(table_handle=old[0], Tkeys=tf.int64, Tvalues=tf.float32)[1]))
        fill = raw.LookupTableInsertV2(table_handle=dense, keys=CODES[:2], values=[1.0, 2.0])
        v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, fill)
        outputs.append(raw.LookupTableFindV2(table_handle=dense, keys=x, default_value=8.0))
        table = raw.MutableHashTableV2(**types)
        with tf.control_dependencies([raw.LookupTableInsertV2(table_handle=table, keys=CODES, values=tf.range(5.0))]):
            fill = raw.LookupTableRemoveV2(table_handle=table, keys=CODES[2:4])
        v1.add_to_collection(v1.GraphKeys.TABLE_INITIALIZERS, fill)
        return [*outputs, raw.LookupTableFindV2(table_handle=table, keys=x, default_value=-1.0)]

    version_1(folder, CODES, build)


def constant_table(keys: list[int]) -> Any:
    initialiser = tf.lookup.KeyValueTensorInitializer(np.array(keys, np.int64), np.arange(len(keys)) * 3)
    return tf.lookup.StaticHashTable(initialiser, -1)


def control_flow(folder: Path) -> None:
    table = constant_table([0, 3, 6, 7])

    def serve(x: Any) -> list[Any]:
        chosen = tf.cond(x[0] > 0, lambda: table.lookup(x), lambda: x)
        turned = tf.while_loop(lambda i, _: i < x[0], lambda i, y: (i + 1, table.lookup(y) + 3), [x[1], x])[1]
        own = raw.AnonymousHashTable(key_dtype=tf.int64, value_dtype=tf.int64)
        raw.LookupTableImportV2(table_handle=own, keys=CODES[:2], values=CODES[2:4])
        return [chosen, turned, raw.LookupTableFindV2(table_handle=own, keys=x, default_value=np.int64(1))]

    version_2(folder, CODES, table, serve)


def changed(folder: Path) -> None:
    """Only y0 depends on the table that each run changes."""
    tables = [tf.lookup.experimental.MutableHashTable(tf.int64, tf.int64, -1), constant_table([7])]

    def serve(x: Any) -> list[Any]:
        seen = tables[0].lookup(x)
        tables[0].insert(x, x)
        return [seen, tables[1].lookup(x)]

    version_2(folder, CODES, tables, serve)


def never_filled(x: Any) -> list[Any]:
    table = raw.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64)
    return [raw.LookupTableFindV2(table_handle=table, keys=x, default_value=np.int64(0))]


def frozen(folder: Path) -> None:
    """Its graph is also kept as a GraphDef, in which no output waits for the table's initialiser."""

    def build(x: Any) -> list[Any]:
        y = tf.identity(constant_table([7, 12]).lookup(tf.identity(x, "x")), "y")
        tf.io.write_graph(y.graph, str(folder.parent), "frozen.pb", as_text=False)
        return [y]

    version_1(folder, CODES, build)
    (folder.parent / "frozen.pb").rename(folder / "frozen.pb")


def tabular(folder: Path) -> None:
    layers = keras.layers
    keras.utils.set_random_seed(0)
    x = keras.Input([1], dtype=tf.string)
    ids = [
        layers.StringLookup(vocabulary=["Oslo", "Lima"], num_oov_indices=2)(x),
        layers.Hashing(4, salt=3)(x),
        layers.HashedCrossing(4)((x, x)),
    ]
    model = keras.Model(x, layers.Concatenate()([layers.Flatten()(layers.Embedding(4, 4)(i)) for i in ids]))
    dense = layers.Dense(3)
    version_2(folder, PLACES, [model, dense], lambda x: [dense(model(x))])


def shared_embeddings(folder: Path) -> None:
    """Two columns share one embedding, in TensorFlow 1's form and in that of TensorFlow 2."""
    columns = tf.feature_column

    def build(x: Any) -> list[Any]:
        features = {"home": x, "visited": tf.concat([x, tf.reverse(x, [0])], 1)}
        places = [columns.categorical_column_with_vocabulary_list(key, ["Oslo", "Lima", "東京"]) for key in features]
        v1.set_random_seed(0)
        old = v1.feature_column.shared_embedding_columns(places, 3, combiner="sqrtn", max_norm=0.5)
        new = columns.shared_embeddings(places, 2)
        outputs = [v1.feature_column.input_layer(features, old), keras.layers.DenseFeatures(new)(features)]
        v1.global_variables_initializer().run()
        return outputs

    version_1(folder, PLACES, build)


CASES: dict[str, Make] = {
    "assets": assets,
    "old_assets": old_assets,
    "checkpoint": checkpoint,
    "saved_again": saved_again,
    "filled_on_loading": filled_on_loading,
    "control_flow": control_flow,
    "changed": changed,
    "frozen": frozen,
    "tabular": tabular,
    "shared_embeddings": shared_embeddings,
    "never_filled": lambda folder: version_1(folder, CODES, never_filled, fails=True),
    "duplicates": lambda folder: version_1(folder, CODES, lambda x: [constant_table([7, 7]).lookup(x)], fails=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    archive = parser.parse_args().archive
    with tempfile.TemporaryDirectory() as root:
        for name, make in CASES.items():
            make(Path(root, name))
        Path(root, "words.txt").unlink()
        pack(Path(root), archive)


if __name__ == "__main__":
    main()
