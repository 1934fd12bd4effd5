"""Writes scores and truths, with the metrics that scikit-learn gives them."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import metrics

ROWS = 60
Case = dict[str, Any]


def case(name: str, scores: np.ndarray, truth: np.ndarray, figures: dict[str, float]) -> Case:
    defined = {metric: float(value) for metric, value in figures.items() if not np.isnan(value)}
    return {"name": name, "scores": scores.reshape(ROWS, -1).tolist(), "truth": truth.tolist(), "metrics": defined}


def of_two(truth: np.ndarray, decided: np.ndarray, ranks: np.ndarray) -> dict[str, float]:
    return {
        "accuracy": metrics.accuracy_score(truth, decided),
        "precision": metrics.precision_score(truth, decided, zero_division=np.nan),
        "recall": metrics.recall_score(truth, decided, zero_division=np.nan),
        "auc": metrics.roc_auc_score(truth, ranks) if len(set(truth)) == 2 else np.nan,
    }


def one_score(name: str, scores: np.ndarray, truth: np.ndarray, threshold: float | None = None) -> Case:
    decided = scores > (0.5 if threshold is None else threshold)
    return case(name, scores, truth, of_two(truth, decided, scores)) | {"threshold": threshold}


def steps(values: np.ndarray, count: int) -> np.ndarray:
    """Rounds to a power of two of steps, which float32 holds exactly. Few steps make many ties."""
    return np.round(values * count) / count


def cases() -> list[Case]:
    random = np.random.default_rng(1)
    truth = random.integers(0, 2, ROWS)
    scores = steps(0.3 * truth + 0.7 * random.random(ROWS), 1024)
    tied = steps(scores, 4)
    pairs = np.stack([1 - tied, tied], 1)
    logits = steps(random.normal(size=(ROWS, 2)) * 3 + np.outer(truth, [0, 2]), 2)
    softmax = 1 / (1 + np.exp(logits[:, 0] - logits[:, 1]))
    classes = random.integers(0, 4, ROWS)
    many = steps(random.random((ROWS, 4)) + 0.4 * np.eye(4)[classes], 4)
    amounts = steps(random.normal(size=ROWS) * 50, 16)
    guesses = steps(amounts + random.normal(size=ROWS) * 5, 16)
    errors = {
        "mae": metrics.mean_absolute_error(amounts, guesses),
        "rmse": metrics.root_mean_squared_error(amounts, guesses),
    }
    return [
        one_score("scores", scores, truth),
        one_score("ties", tied, truth),
        one_score("ties at the threshold", tied, truth, 0.75),
        one_score("all tied", np.full(ROWS, 0.25), truth),
        one_score("inverted", 1 - tied, truth),
        one_score("one logit", 8 * tied - 4, truth, 0),
        one_score("only class 0", scores, 0 * truth),
        one_score("only class 1", scores, 0 * truth + 1),
        case("softmax", pairs, truth, of_two(truth, pairs.argmax(1), tied)),
        case("softmax at a threshold", pairs, truth, of_two(truth, tied > 0.25, tied)) | {"threshold": 0.25},
        case("two logits", logits, truth, of_two(truth, logits.argmax(1), softmax)),
        case("four classes", many, classes, {"accuracy": metrics.accuracy_score(classes, many.argmax(1))}),
        case("regression", guesses, amounts, errors),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    lines = [json.dumps(each, separators=(",", ":")) for each in cases()]
    parser.parse_args().file.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
