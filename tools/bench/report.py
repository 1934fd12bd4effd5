"""Writes the manual's chart and tables of speed, from the files that bench.py saved in the folder results:
zoo.json for the models of make_zoo.py, and trained.json for other people's graphs.

    python tools/bench/report.py

A table goes between the comments <!-- NAME --> and <!-- /NAME --> of its page.
"""

from __future__ import annotations

import statistics
from pathlib import Path
from chart import draw
from figures import FIRST, PEERS, Results, Row, fastest_peer

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent

RUN_COLUMNS = PEERS | {"cpu_ms": "`nnrun`, CPU", "emulator_ms": "`nnrun`, emulator"}
FIRST_COLUMNS = {FIRST + column: name for column, name in RUN_COLUMNS.items() if column != "emulator_ms"}
COMPILE_COLUMNS = {
    "convert_s": "Converter, s",
    "compile_s": "`tf2nnpkg`, s",
    "convert_mb": "Converter, MB",
    "compile_mb": "`tf2nnpkg`, MB",
}
HEADLINES = {
    "speedup_over_tensorflow": "Running, against the faster of TensorFlow and TensorFlow Lite",
    "speedup_over_fastest_peer": "Running, against the fastest of those, ONNX Runtime and OpenVINO",
    "first_speedup_over_fastest_peer": "Loading and running once, against the fastest of the four",
    "compile_speedup": "Compiling, against TensorFlow's converter",
}
OTHER_RATIOS = {
    "compile_memory_saving": "The converter's memory over that of `tf2nnpkg`",
    "emulator_over_cpu": "The emulator's time over the CPU's",
}


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(header) - 1)
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [header, rule, *rows])


def cell(row: Row, column: str) -> str:
    if column not in row:
        return "-"
    value = row[column]
    if column.endswith("_s"):
        return f"{value:.2f}"
    return f"{value:.3g}" if value < 30 else f"{value:.0f}"


def by_model(results: Results, columns: dict[str, str]) -> str:
    rows = [[model, *(cell(row, column) for column in columns)] for model, row in results.models.items()]
    return table([results.machine, *columns.values()], rows)


def against_fastest(results: Results) -> str:
    """Each model's time beside the fastest peer's, and its arithmetic as a share of the machine's peak."""
    rows = []
    for model, row in results.models.items():
        gflops = 2 * row["macs"] / row["cpu_ms"] / 1e6
        peer = fastest_peer(row)
        theirs = [PEERS[peer], cell(row, peer), f"{row[peer] / row['cpu_ms']:.2f}×"] if peer else ["-"] * 3
        rows.append([model, cell(row, "cpu_ms"), *theirs, f"{gflops / results.peak_gflops:.0%}"])
    peak = f"Share of {results.peak_gflops:.0f} GFLOP/s"
    return table([results.machine, "`nnrun`, ms", "Fastest peer", "Its ms", "Times as fast", peak], rows)


def mean(results: Results, ratio: str) -> str:
    values = results.ratios().get(ratio)
    return f"{statistics.geometric_mean(values):.2f}×" if values else "-"


def means(title: str, sets: dict[str, Results], ratios: dict[str, str]) -> str:
    rows = [[label, *(mean(results, ratio) for results in sets.values())] for ratio, label in ratios.items()]
    return table([title, *(f"{len(results.models)} {name}" for name, results in sets.items())], rows)


def fill(page: Path, name: str, content: str) -> None:
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = page.read_text().split(opening)
    _, after = rest.split(closing)
    page.write_text(f"{before}{opening}\n\n{content}\n\n{closing}{after}")


def main() -> None:
    zoo = Results.load(HERE / "results/zoo.json")
    trained = Results.load(HERE / "results/trained.json")
    sets = {"large models": zoo, "trained graphs": trained}
    page = ROOT / "docs/performance.md"
    fill(ROOT / "README.md", "means", means("Times as fast", sets, HEADLINES))
    fill(page, "means", means("Geometric mean", sets, HEADLINES | OTHER_RATIOS))
    fill(page, "running", by_model(zoo, RUN_COLUMNS))
    fill(page, "peak", against_fastest(zoo))
    fill(page, "trained", against_fastest(trained))
    fill(page, "first", by_model(zoo, FIRST_COLUMNS))
    fill(page, "compiling", by_model(zoo, COMPILE_COLUMNS))
    (ROOT / "docs/pictures/speed.svg").write_text(draw([zoo]))


if __name__ == "__main__":
    main()
