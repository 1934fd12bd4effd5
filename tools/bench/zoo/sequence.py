"""BERT, the credit card fraud RNNs and the translation model."""

import numpy as np
import tensorflow as tf
import tf_keras as keras
from numpy.random import Generator
from tf_keras import layers

from .case import Model
from .weights import normal

type Tensor = tf.Tensor


def _seeded(rng: Generator, layer: layers.Layer, width: int, gain: float) -> layers.Layer:
    """Build a layer for inputs of this width. Its input kernel scales them by gain."""
    layer.build(tf.TensorShape([None, None, width]))
    for weight in layer.weights:
        if "bias" in weight.name:
            weight.assign_add(normal(rng, weight.shape, 0.1 * min(gain, 1)))
        else:
            scale = 1.0 if "recurrent" in weight.name else gain
            weight.assign(normal(rng, weight.shape, scale / np.sqrt(weight.shape[0])))
    return layer


def _embedding(rng: Generator, count: int, width: int, std: float = 1.0) -> layers.Embedding:
    layer = layers.Embedding(count, width)
    layer.build(None)
    layer.set_weights([normal(rng, (count, width), std)])
    return layer


def bert(rng: Generator) -> Model:
    """BERT-base at sequence 128. Outputs: sequence output, pooled output."""
    length, width, heads, vocabulary = 128, 768, 12, 30522

    def dense(x: Tensor, units: int, gain: float, activation: str | None = None) -> Tensor:
        return _seeded(rng, layers.Dense(units, activation), x.shape[-1], gain)(x)

    def norm(x: Tensor) -> Tensor:
        layer = layers.LayerNormalization(epsilon=1e-12)
        y = layer(x)
        layer.set_weights([1 + normal(rng, (width,), 0.1), normal(rng, (width,), 0.05)])
        return y

    def by_head(x: Tensor) -> Tensor:
        return tf.transpose(tf.reshape(x, [-1, length, heads, width // heads]), [0, 2, 1, 3])

    ids, mask, segments = (keras.Input((length,), 1, dtype=tf.int32) for _ in range(3))
    x = norm(
        _embedding(rng, vocabulary, width, 0.05)(ids)
        + _embedding(rng, 2, width, 0.02)(segments)
        + tf.constant(normal(rng, (512, width), 0.02)[:length])
    )
    penalty = (1.0 - tf.cast(mask[:, None, None, :], tf.float32)) * -10000.0
    for _ in range(12):
        query, key, value = (by_head(dense(x, width, gain)) for gain in (1.3, 1.3, 1.0))
        scores = tf.matmul(query, key, transpose_b=True) * (width // heads) ** -0.5
        context = tf.transpose(tf.matmul(tf.nn.softmax(scores + penalty), value), [0, 2, 1, 3])
        x = norm(x + dense(tf.reshape(context, [-1, length, width]), width, 0.6))
        x = norm(x + dense(dense(x, 4 * width, 1.0, "gelu"), width, 0.5))
    net = keras.Model([ids, mask, segments], [x, dense(x[:, 0], width, 1.0, "tanh")], name="bert")

    # [CLS] 39 tokens [SEP] 54 tokens [SEP], then padding.
    position = np.arange(length)[None]
    used = position < 96
    tokens = rng.integers(1000, vocabulary, (1, length))
    tokens[0, [0, 40, 95]] = 101, 102, 102
    inputs = {"input_ids": tokens * used, "input_mask": used, "segment_ids": used & (position > 40)}
    return Model(
        lambda ids, mask, segments: net([ids, mask, segments], training=False),
        {name: value.astype(np.int32) for name, value in inputs.items()},
    )


def fraud(rnn: type[layers.RNN], rng: Generator, any_batch: bool = False) -> Model:
    """Two time-major layers of 200 units. Output: a probability per transaction."""
    steps, batch, features, units = 7, 16, 220, 200
    x = transactions = keras.Input((None if any_batch else batch, features), steps)
    for _ in range(2):
        layer = rnn(units, return_sequences=True, time_major=True)
        x = _seeded(rng, layer, x.shape[-1], 2.0)(x)
    logits = layers.Dense(1)
    net = keras.Model(transactions, logits(x), name="ccf")

    # The features are binary codes, but for a few scaled quantities.
    sample = (rng.random((steps, batch, features)) < 0.25).astype(np.float32)
    sample[..., :4] = rng.random((steps, batch, 4))
    logits.kernel.assign(normal(rng, (units, 1)))
    raw = net(sample).numpy()
    logits.kernel.assign(logits.kernel * 1.5 / raw.std())
    logits.bias.assign([-1 - 1.5 * raw.mean() / raw.std()])
    return Model(lambda x: tf.sigmoid(net(x, training=False)), {"input": sample}, open_axis=1 if any_batch else None)


class Translator:
    """A GRU encoder and a greedy GRU decoder with additive attention."""

    VOCABULARY, EMBEDDING, UNITS, MAX_LENGTH = 8192, 256, 1024, 32
    PAD, START, END = 0, 1, 2

    def __init__(self, rng: Generator) -> None:
        words, embedding, units = self.VOCABULARY, self.EMBEDDING, self.UNITS
        self.source_embedding = _embedding(rng, words, embedding)
        self.target_embedding = _embedding(rng, words, embedding)
        encoder = layers.GRU(units, return_sequences=True, return_state=True)
        self.encoder = _seeded(rng, encoder, embedding, 1.0)
        self.key = _seeded(rng, layers.Dense(units), units, 2.0)
        self.query = _seeded(rng, layers.Dense(units), units, 2.0)
        self.score = _seeded(rng, layers.Dense(1), units, 3.0)
        self.decoder = _seeded(rng, layers.GRUCell(units), units + embedding, 2.0)
        self.logits = _seeded(rng, layers.Dense(words), units, 2.0)

    def _encode(self, source: Tensor) -> tuple[tuple[Tensor, Tensor, Tensor], Tensor]:
        values, state = self.encoder(self.source_embedding(source), training=False)
        return (self.key(values), values, tf.not_equal(source, self.PAD)[..., None]), state

    def _step(self, memory: tuple[Tensor, Tensor, Tensor], token: Tensor, state: Tensor) -> Tensor:
        keys, values, used = memory
        scores = self.score(tf.tanh(keys + tf.expand_dims(self.query(state), 1)))
        attention = tf.nn.softmax(tf.where(used, scores, -1e9), axis=1)
        context = tf.reduce_sum(attention * values, axis=1)
        # Calling the layer would put a ResourceGather in the loop, which
        # TensorFlow freezes into a graph that it cannot run.
        word = tf.gather(self.target_embedding.embeddings.value(), token)
        x = tf.concat([context, word], axis=-1)
        return self.decoder(x, [state], training=False)[0]

    def memorize(self, source: np.ndarray, target: np.ndarray, margin: float) -> None:
        """Change the output layer by the least that makes each target token win by margin."""
        memory, state = self._encode(tf.constant(source))
        states = []
        for token in (self.START, *target[:-1]):
            state = self._step(memory, tf.constant([token], tf.int32), state)
            states.append(state[0].numpy())
        hidden = np.stack(states)
        logits = self.logits(hidden).numpy()
        shortfall = logits.max(axis=1) + margin - logits[np.arange(len(target)), target]
        kernel = self.logits.kernel.numpy()
        kernel[:, target] += np.linalg.pinv(hidden) * shortfall
        self.logits.kernel.assign(kernel)

    def translate(self, source: Tensor) -> tuple[Tensor, Tensor]:
        memory, state = self._encode(source)

        def unfinished(step: Tensor, token: Tensor, *_: object) -> Tensor:
            return tf.logical_and(step < self.MAX_LENGTH, tf.not_equal(token[0], self.END))

        def advance(step: Tensor, token: Tensor, state: Tensor, tokens: tf.TensorArray, rows: tf.TensorArray) -> tuple:
            state = self._step(memory, token, state)
            logits = self.logits(state)
            token = tf.argmax(logits, axis=-1, output_type=tf.int32)
            return step + 1, token, state, tokens.write(step, token), rows.write(step, logits)

        tokens = tf.TensorArray(tf.int32, self.MAX_LENGTH, element_shape=[1])
        rows = tf.TensorArray(tf.float32, self.MAX_LENGTH, element_shape=[1, self.VOCABULARY])
        start = (0, tf.constant([self.START]), state, tokens, rows)
        *_, tokens, rows = tf.while_loop(unfinished, advance, start)
        return tf.transpose(tokens.stack()), tf.transpose(rows.stack(), [1, 0, 2])


def nmt(rng: Generator) -> Model:
    """Outputs: tokens and logits, both zero after the end token at step 24 of 32."""
    model = Translator(rng)
    words = np.arange(model.END + 1, model.VOCABULARY)
    source = np.full((1, model.MAX_LENGTH), model.PAD, np.int32)
    source[0, :26] = model.START, *rng.choice(words, 24), model.END
    target = np.append(rng.choice(words, 23, replace=False), model.END)
    # Far above 16-bit rounding error, so that no argmax is a near-tie.
    model.memorize(source, target, margin=1.0)
    return Model(model.translate, {"source": source}, lower_control_flow=False)
