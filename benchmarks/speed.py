"""Time whole `holdgate` processes, with every report on and no contract file, against rivals.py and DVC.

Usage: speed.py FOLDER [WORK...]. WORK is a function in `WORKS` below; without any, all are run.
The data are made in FOLDER, which needs about 7 GB for all of them, and are used again if there.
The peer needs pandas and pyarrow. REPEATS sets the number of turns. docs/speed.md has the results.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPEATS = int(os.environ.get("REPEATS", 5))
PARAMS = "gates: {macro_f1: {min: 0.7}, recall: {min: 0.5}}\nevidence: {confidence: 0.95}\n"
IMPORTS = "import polars, numpy"
# The predictions are made up, so there is no model and no validation set.
NO_MODEL = ("--accept", "no_model=A benchmark", "--accept", "no_validation=A benchmark")
STAGES = "from dvc.repo import Repo; Repo().index.stages"


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    processor_seconds: float


def make(path, rows, classes, form):
    """Run in a process of its own, since a child starts with its parent's peak memory."""
    import numpy as np
    import polars as pl

    rows, classes = int(rows), int(classes)
    names = pl.Series([f"class_{number:04}" for number in range(classes)])
    step = min(rows, 50_000 if form == "scores" else 10_000_000)

    def block(start):
        random = np.random.default_rng([start, classes])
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
        if form == "wide":
            beside = {f"amount_{n}": random.normal(size=step) for n in range(10)}
            return frame.with_columns(
                **beside, **{f"kind_{n}": names.gather(random.integers(12, size=step)) for n in range(10)}
            )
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
    """A function in place of the arguments prepares the run, and gives them."""
    arguments = arguments() if callable(arguments) else arguments
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {arguments}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Cost(time.perf_counter() - start, megabytes, usage.ru_utime + usage.ru_stime)


def costs(*commands, repeats=REPEATS):
    """The median time and the peak memory of each. They take turns, so that a busy moment hits them alike."""
    rounds = [[once(command) for command in commands] for _ in range(repeats)]
    return [
        Cost(
            statistics.median(run.seconds for run in runs),
            max(run.megabytes for run in runs),
            statistics.median(run.processor_seconds for run in runs),
        )
        for runs in zip(*rounds, strict=True)
    ]


def holdgate(*arguments):
    return ("-m", "holdgate", "check", *arguments, "--out", "reports", "--exit-zero")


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


def first_release(*arguments):
    """Each turn has an empty ledger, since a second release would be a replay."""

    def prepare():
        shutil.rmtree(".git", ignore_errors=True)
        subprocess.run("git init -q && git add params.yaml && git commit -qm Gates", shell=True, check=True)
        return ("-m", "holdgate", "release", *arguments, *NO_MODEL, "--out", "reports", "--exit-zero")

    return prepare


def apart(rows, suffix="parquet"):
    files = [data(f"{form}-{rows}.{suffix}", rows, 100, form) for form in ("predictions", "labels")]
    return files[0], "--labels", files[1]


def release():
    files = apart(5_000_000)
    ours, check = costs(first_release(*files), holdgate(*files))
    report("`release`, 5 million rows in two shuffled files", ours, check=check)


def nearby():
    """`check` looks out for the test set of the project that it runs in."""
    file = data("two-million.parquet", 2_000_000, 100)
    Path("project").mkdir(exist_ok=True)
    own = data("small.csv", 10_000, 10)
    Path("project/params.yaml").write_text(f"data: {{path: ../{own}, label: label}}\nsplit: {{max_duplicates: 1}}\n")
    once(("-m", "holdgate", "split", "--params", "project/params.yaml"))
    inside, outside = costs(holdgate(shutil.copy(file, "project")), holdgate(file))
    print(
        f"| `check` inside another project, 2 million rows | {inside.seconds:.2f} s | {inside.megabytes:,.0f} MB | "
        f"{inside.processor_seconds / outside.processor_seconds:.2f}× its processor time outside |"
    )


def against_peer(name, form="both"):
    file = data(name, 10_000_000, 100, form)
    ours, peer, floor = costs(holdgate(file), rival("peer", file), rival("floor", file), repeats=min(3, REPEATS))
    report(f"10 million rows, {name}", ours, peer=peer, floor=floor)


def parquet():
    against_peer("rows.parquet")


def csv():
    against_peer("rows.csv")


def text_ids():
    against_peer("text-ids.parquet", "text-ids")


def joined():
    files = apart(10_000_000)
    ours, join = costs(holdgate(*files), rival("join", *files[::2]), repeats=min(3, REPEATS))
    report("10 million rows in two shuffled files", ours, join=join)


def scores():
    file = data("scores.parquet", 50_000, 1_000, "scores")
    ours, peer = costs(holdgate(file, "--top-k", "5"), rival("peer", file))
    report("50,000 rows × 1,000 scores, top-5", ours, peer=peer)


def slices():
    for suffix in ("parquet", "csv"):
        file = data(f"wide.{suffix}", 1_000_000, 100, "wide")
        ours, check = costs(holdgate(file, "--find-slices"), holdgate(file))
        report(f"`--find-slices`, a million rows of 20 columns, {suffix}", ours, check=check)


def small():
    ours, imports = costs(holdgate(data("small.csv", 10_000, 10)), ("-c", IMPORTS), repeats=15)
    report("10,000 rows, 10 classes", ours, imports=imports)


def daily():
    """The commands that a project of `holdgate init` runs when nothing has changed, once it is trained."""
    shutil.rmtree("daily", ignore_errors=True)
    subprocess.run(["git", "init", "-q", "daily"], check=True)
    with chdir("daily"):
        once(("-m", "holdgate", "init"))
        once(("-m", "dvc", "repro"))
        repro, status, guard, gate, stages = costs(
            ("-m", "dvc", "repro"),
            ("-m", "dvc", "status"),
            ("-m", "holdgate", "audit", "--graph", "--live"),
            ("-m", "holdgate", "gate", "reports/validation/report.json"),
            ("-c", STAGES),
            repeats=15,
        )
    report("An idle `dvc repro`", repro, **{"`dvc status`": status})
    report("Its `guard` stage", guard, **{"DVC reading the stages": stages})
    report("`gate`, which checks the stages too", gate, **{"DVC reading the stages": stages})


def contracts():
    """The same `check` without contracts, and under params that have the starter's beside them, which load pandera."""
    shutil.copytree(HERE.parent / "schemas", "strict/schemas", dirs_exist_ok=True)
    Path("strict/params.yaml").write_text(PARAMS)
    for file in (data("small.csv", 10_000, 10), data("rows.parquet", 10_000_000, 100)):
        strict, bare = costs(holdgate(file, "--params", "strict/params.yaml"), holdgate(file))
        for name, cost in (("with contracts", strict), ("without", bare)):
            processor = f"{cost.processor_seconds:.2f} s of processor"
            print(f"| {file}, {name} | {cost.seconds:.2f} s | {cost.megabytes:,.0f} MB | {processor} |", flush=True)


def large():
    file = data("rows-10.parquet", 100_000_000, 100)
    ours, floor = costs(holdgate(file), rival("floor", file), repeats=min(3, REPEATS))
    report("100 million rows, Parquet", ours, floor=floor)


def spilled():
    report("100 million rows in two shuffled files", once(holdgate(*apart(100_000_000))))


def enter(folder):
    Path(folder).mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    if Path("schemas").exists():
        sys.exit(f"{folder} has contracts in schemas/, which would be timed too. Name another folder.")
    # DVC's stages must run this very Python.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # As in any installed package, the source is compiled once and not on every run.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ |= {f"GIT_{who}_{what}": "benchmark" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    Path("params.yaml").write_text(PARAMS)
    print("| Work | Time | Memory | Against |\n|---|---|---|---|")


WORKS = (small, daily, parquet, csv, scores, text_ids, contracts, joined, slices, nearby, release, large, spilled)


def main(folder, *chosen):
    works = {work.__name__: work for work in WORKS}
    if not works.keys() >= set(chosen):
        sys.exit(f"Choose from: {', '.join(works)}.")
    enter(folder)
    for name in chosen or works:
        works[name]()


if __name__ == "__main__":
    make(*sys.argv[2:]) if sys.argv[1] == "--make" else main(*sys.argv[1:])
