"""Time whole `holdgate check` processes, with every contract and report on, against rivals.py.

Usage: speed.py FOLDER [WORK...]. The data are made in FOLDER, which needs about 7 GB, and are used again if there.
The peer needs pandas and pyarrow. docs/speed.md has the results.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPEATS = 5
PARAMS = "gates: {macro_f1: {min: 0.7}, recall: {min: 0.5}}\nevidence: {confidence: 0.95}\n"
IMPORTS = "import polars, pandera.polars, scipy.special"
# pandera imports pandas only where it is installed, and without it the bar is higher.
NO_PANDAS = """
import sys
class Finder:
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError("No module named 'pandas'")
sys.meta_path.insert(0, Finder())
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def make(path, rows, classes, form):
    """Run in a process of its own, since a child starts with its parent's peak memory."""
    import numpy as np
    import polars as pl

    rows, classes = int(rows), int(classes)
    names = pl.Series([f"class_{number:04}" for number in range(classes)])
    step = min(rows, 50_000 if form == "scores" else 10_000_000)

    def block(start):
        random = np.random.default_rng(start)
        true = random.integers(classes, size=step)
        predicted = np.where(random.random(step) < 0.85, true, random.integers(classes, size=step))
        frame = pl.DataFrame({"id": np.arange(start, start + step), "label": names.gather(true)})
        if form == "text-ids":
            frame = frame.with_columns(id=pl.format("row-{}", pl.col("id").hash()))
        if form == "scores":
            scores = random.random((step, classes), dtype=np.float32)
            scores[np.arange(step), predicted] += 1
            return frame.hstack(pl.DataFrame(scores, schema=[f"score_{name}" for name in names]))
        frame = frame.with_columns(prediction=names.gather(predicted))
        if form == "labels":
            return frame.drop("prediction").sample(fraction=1, shuffle=True, seed=0)
        return frame.drop("label") if form == "predictions" else frame

    whole = pl.concat([block(start) for start in range(0, rows, step)], rechunk=False)
    whole.write_csv(path) if path.endswith(".csv") else whole.write_parquet(path)


def data(name, rows, classes, form="both"):
    if not Path(name).exists():
        subprocess.run([sys.executable, HERE / "speed.py", "--make", name, str(rows), str(classes), form], check=True)
    return name


def once(arguments):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {arguments}")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def costs(*commands):
    """The median time and the peak memory of each. They take turns, so that a busy moment hits them alike."""
    rounds = [[once(command) for command in commands] for _ in range(REPEATS)]
    return [
        Cost(statistics.median(run.seconds for run in runs), max(run.megabytes for run in runs))
        for runs in zip(*rounds, strict=True)
    ]


def holdgate(*arguments):
    return ("-m", "holdgate", "check", *arguments, "--out", "reports")


def rival(*arguments):
    return (HERE / "rivals.py", *arguments)


def report(work, ours, **others):
    ratios = "; ".join(
        f"{name} {cost.seconds:.2f} s, {cost.megabytes:,.0f} MB: "
        + (
            f"{cost.seconds / ours.seconds:.1f}× its speed"
            if name == "peer"
            else f"{ours.seconds / cost.seconds:.2f}× its time"
        )
        for name, cost in others.items()
    )
    print(f"| {work} | {ours.seconds:.2f} s | {ours.megabytes:,.0f} MB | {ratios} |", flush=True)


def rows():
    for name, form in (("rows.parquet", "both"), ("rows.csv", "both"), ("text-ids.parquet", "text-ids")):
        file = data(name, 10_000_000, 100, form)
        ours, peer, floor = costs(holdgate(file), rival("peer", file), rival("floor", file))
        report(f"10 million rows, {name}", ours, peer=peer, floor=floor)


def joined():
    for suffix in ("parquet", "csv"):
        files = [data(f"{form}.{suffix}", 10_000_000, 100, form) for form in ("predictions", "labels")]
        ours, join = costs(holdgate(files[0], "--labels", files[1]), rival("join", *files))
        report(f"10 million rows, shuffled labels apart, {suffix}", ours, join=join)


def scores():
    file = data("scores.parquet", 50_000, 1_000, "scores")
    ours, peer = costs(holdgate(file, "--top-k", "5"), rival("peer", file))
    report("50,000 rows × 1,000 scores, top-5", ours, peer=peer)


def small():
    file = data("small.csv", 10_000, 10)
    ours, imports, bare = costs(holdgate(file), ("-c", IMPORTS), ("-c", NO_PANDAS + IMPORTS))
    report("10,000 rows, 10 classes", ours, **{"imports": imports, "imports without pandas": bare})


def tenfold():
    works = [("rows", suffix, 10_000_000, 100, "both", ()) for suffix in ("parquet", "csv")]
    for name, suffix, size, classes, form, flags in [
        *works,
        ("scores", "parquet", 50_000, 1_000, "scores", ("--top-k", "5")),
    ]:
        files = [data(f"{name}{mark}.{suffix}", size * times, classes, form) for mark, times in (("-10", 10), ("", 1))]
        ours, tenth = costs(*(holdgate(file, *flags) for file in files))
        report(f"ten times the {name}, {suffix}", ours, tenth=tenth)


def main(folder, *chosen):
    shutil.copytree(HERE.parent / "schemas", Path(folder, "schemas"), dirs_exist_ok=True)
    os.chdir(folder)
    # As in any installed package, the source is compiled once and not on every run.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    Path("params.yaml").write_text(PARAMS)
    print("| Work | Time | Memory | Against |\n|---|---|---|---|")
    for work in (rows, joined, scores, small, tenfold):
        if work.__name__ in chosen or not chosen:
            work()


if __name__ == "__main__":
    make(*sys.argv[2:]) if sys.argv[1] == "--make" else main(*sys.argv[1:])
