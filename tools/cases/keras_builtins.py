"""Lists the layers and activations of both versions of Keras: keras_builtins.py FOLDER writes FOLDER/builtins.txt."""

from __future__ import annotations

import sys
from pathlib import Path
from keras_case import keras2, keras3


def main() -> None:
    names = set()
    for keras, modules in (keras2, [keras2.layers, keras2.layers.experimental]), (keras3, [keras3.layers]):
        members = [getattr(module, name) for module in modules for name in dir(module)]
        names |= {m.__name__ for m in members if isinstance(m, type) and issubclass(m, keras.layers.Layer)}
        functions = {name for name in dir(keras.activations) if callable(getattr(keras.activations, name))}
        names |= {name for name in functions if name[0] != "_"} - {"get", "serialize", "deserialize"}
    (Path(sys.argv[1]) / "builtins.txt").write_text("\n".join(sorted(names)) + "\n")


if __name__ == "__main__":
    main()
