"""Small linear algebra, diagonals, complex arithmetic, CTC decoders, and random ops with TensorFlow's numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any
from recipe import case, f32, given, ints, raw, tf, weights

import numpy as np

SQUARE = f32(3, 4, 4)
# Its large elements are off the diagonal, so that pivots must be chosen.
CROSSED = 6 * np.eye(4, dtype=np.float32)[[2, 0, 3, 1]]
DIAGONAL = 6 * np.eye(4, dtype=np.float32)


def linear_algebra() -> None:
    case("matrix_inverse", lambda x: [tf.linalg.inv(x + CROSSED, adjoint) for adjoint in (False, True)], SQUARE)
    case("matrix_solve", lambda x, y: tf.linalg.solve(x + CROSSED, y, adjoint=True), SQUARE, f32(3, 4, 2))
    case("determinants", lambda x: [tf.linalg.det(x + CROSSED), *tf.linalg.slogdet(x)], SQUARE)
    case("cholesky", lambda x: tf.linalg.cholesky(tf.matmul(x, x, transpose_b=True) + DIAGONAL), SQUARE)

    def halves(x: Any, y: Any) -> list[Any]:
        choices = [(lower, adjoint) for lower in (False, True) for adjoint in (False, True)]
        return [tf.linalg.triangular_solve(x + DIAGONAL, y, *choice) for choice in choices]

    case("triangular_solve", halves, SQUARE, f32(2, 1, 4, 2))


def diagonals() -> None:
    aligned = ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT")
    case("diag_of_band", lambda x: [tf.linalg.diag(x, k=(-1, 1), align=a) for a in aligned], f32(2, 3, 4))
    case("diag_part_of_band", lambda x: [tf.linalg.diag_part(x, k=(-2, 2), align=a) for a in aligned], f32(2, 4, 5))
    case("set_diag_of_band", lambda x, y: tf.linalg.set_diag(x, y, k=(1, 2)), f32(2, 4, 4), f32(2, 2, 3))

    def chosen(x: Any, k: Any) -> list[Any]:
        part = raw.MatrixDiagPartV3(input=x, k=k, padding_value=0.0)
        matrices = raw.MatrixDiagV3(diagonal=part, k=k, num_rows=-1, num_cols=-1, padding_value=7.0)
        return [part, matrices, raw.MatrixSetDiagV3(input=x, diagonal=-part, k=k)]

    case("diagonal_that_an_input_chooses", chosen, f32(2, 4, 5), given(-2, "int32"))


def complex_arithmetic() -> None:
    def on_parts(function: Callable[[Any], Any]) -> Callable[[Any, Any], list[Any]]:
        def build(real: Any, imaginary: Any) -> list[Any]:
            z = function(tf.complex(real, imaginary))
            return [tf.math.real(z), tf.math.imag(z)]

        return build

    functions: dict[str, Callable[[Any], Any]] = {
        "functions": lambda z: tf.exp(z) - tf.math.log(-tf.square(z)),
        "sums": lambda z: tf.reduce_sum(z, 1) + tf.reduce_mean(z, 2),
        "products": lambda z: (z[0] @ z[1]) @ tf.matmul(z, tf.linalg.adjoint(z * z), adjoint_b=True),
    }
    for name, function in functions.items():
        case(f"complex_{name}", on_parts(function), SQUARE, SQUARE)


def ctc_decoders() -> None:
    feeds = f32(12, 3, 5, lo=-3, hi=3), given([12, 7, 9], "int32")

    def greedy(x: Any, lengths: Any) -> Any:
        return raw.CTCGreedyDecoder(inputs=x, sequence_length=lengths, merge_repeated=True, blank_index=0)

    @tf.function
    def beams(x: Any, lengths: Any) -> Any:
        found = raw.CTCBeamSearchDecoder(inputs=x, sequence_length=lengths, beam_width=4, top_paths=2)
        return tf.nest.flatten(found)

    case("ctc_greedy", greedy, *feeds)
    case("ctc_beams_in_a_function", beams, *feeds, functional=True)


def draws() -> None:
    seed = ints(2, lo=-1000, hi=1000)
    kinds: dict[str, dict[str, Any]] = {
        "RandomUniform": {},
        "RandomNormal": {"dtype": tf.float64},
        "TruncatedNormal": {},
        "RandomUniformInt": {"minval": -5, "maxval": 90},
        "RandomUniformFullInt": {"dtype": tf.int64},
    }

    def stateless(kind: str, seed: Any) -> list[Any]:
        key, counter = raw.StatelessRandomGetKeyCounter(seed=seed)
        other_key, _, algorithm = raw.StatelessRandomGetKeyCounterAlg(seed=seed + 1)
        later = partial(getattr(raw, f"Stateless{kind}V2"), shape=[3, 7], counter=counter, **kinds[kind])
        return [
            getattr(raw, f"Stateless{kind}")(shape=[3, 7], seed=seed, **kinds[kind]),
            later(key=key, alg=raw.StatelessRandomGetAlg()),
            later(key=other_key, alg=algorithm),
        ]

    for kind in kinds:
        case(f"stateless_{kind.lower()}", partial(stateless, kind), seed)

    def seeded(x: Any) -> list[Any]:
        bounds = {"minval": np.int64(-(2**40)), "maxval": np.int64(2**41)}
        return [
            x + raw.TruncatedNormal(shape=[5, 9], dtype=tf.float32, seed=3, seed2=4),
            raw.RandomUniformInt(shape=[9], seed=5, seed2=6, **bounds),
        ]

    case("seeded_truncated_and_integers", seeded, f32(5, 9))

    def choices(x: Any, seed: Any) -> list[Any]:
        key, counter = raw.StatelessRandomGetKeyCounter(seed=seed)
        masked = x + np.array([0, -np.inf, 0, np.inf, 0], np.float32)
        return [
            raw.StatelessShuffle(value=x, key=key, counter=counter, alg=1),
            raw.StatelessMultinomial(logits=masked, num_samples=3, seed=seed, output_dtype=tf.int32),
            raw.RandomShuffle(value=x, seed=1, seed2=2),
            raw.Multinomial(logits=x, num_samples=2, seed=3, seed2=4),
        ]

    def turns(x: Any) -> Any:
        def turn(i: Any, x: Any, picked: Any) -> Any:
            chosen = raw.Multinomial(logits=x, num_samples=1, seed=5, seed2=6)
            return i + 1, raw.RandomShuffle(value=x, seed=7, seed2=8), 5 * picked + chosen

        return tf.while_loop(lambda i, *_: i < 3, turn, (0, x, tf.zeros([7, 1], tf.int64)), parallel_iterations=1)[1:]

    case("stateless_choices", choices, f32(7, 5), seed)
    case("seeded_choices_in_a_loop", turns, f32(7, 5), functional=True)


def open_squeeze() -> None:
    case("squeeze_of_an_open_batch", lambda x: 2 * tf.squeeze(x @ weights(6, 1)), f32(5, 6), any_batch=True)
