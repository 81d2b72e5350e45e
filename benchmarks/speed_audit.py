"""Time whole `holdgate audit` processes on texts, with and without the search for near copies, and on images.

Usage: speed_audit.py FOLDER. The data are made in FOLDER, which needs about 400 MB, and are used again if
there. REPEATS in the environment is the number of runs. docs/speed.md has the results.
"""

import os
import subprocess
import sys
from pathlib import Path

import speed

# The same command, with no column taken for text, so that it looks for exact copies alone.
EXACT = """
from holdgate.splits import copies
copies.text_columns = lambda _: []
from holdgate.cli import main
main()
"""
FORM = "Dear customer, we are sorry to say that your parcel is late: "
# The words that each row draws, and what stands before them. Most `alike` pairs fall just short of near copies.
KINDS = {"varied": (11, ""), "alike": (3, FORM), "copies": (1, FORM + "it left our depot on time. Your reference: ")}


def make_texts(name, rows, kind):
    """Three quarters are for training. One test row in twenty is a training row with a mark added."""
    import numpy as np
    import polars as pl

    rows, (length, opening), random = int(rows), KINDS[kind], np.random.default_rng(0)
    words = pl.Series(["".join(map(chr, random.integers(97, 123, random.integers(3, 9)))) for _ in range(500_000)])
    # As in a language, a few words are common and most are rare.
    ranks = (
        len(words) ** random.random((length, rows)) if kind == "varied" else random.random((length, rows)) * len(words)
    )
    drawn = pl.concat_str([words.gather(row.astype(int)) for row in ranks], separator=" ")
    texts = pl.select(opening + drawn).to_series()
    cut = rows * 3 // 4
    texts = texts.scatter(np.arange(cut, rows, 20), texts[: rows - cut].gather_every(20) + "!")
    frame = pl.DataFrame({"text": texts, "label": random.integers(10, size=rows)})
    frame[:cut].write_csv(f"{name}-train.csv")
    frame[cut:].write_csv(f"{name}-test.csv")


def make_images(name, rows, _kind):
    import numpy as np
    from PIL import Image

    for number in range(int(rows)):
        folder = Path(f"{name}-{'train' if number % 4 else 'test'}", str(number % 3))
        folder.mkdir(parents=True, exist_ok=True)
        noise = np.random.default_rng(number).integers(256, size=(24, 32, 3), dtype=np.uint8)
        Image.fromarray(noise).resize((640, 480)).save(folder / f"{number}.jpg")


def data(kind, rows):
    files = [f"{kind}-{rows}-{split}{'.csv' * (kind in KINDS)}" for split in ("train", "test")]
    if not Path(files[1]).exists():
        script = speed.HERE / "speed_audit.py"
        subprocess.run([sys.executable, script, "--make", f"{kind}-{rows}", str(rows), kind], check=True)
    return ("audit", *files, "--max-duplicates", "1", "--max-near-duplicates", "1")


def main(folder):
    Path(folder).mkdir(exist_ok=True)
    os.chdir(folder)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    print("| Work | Time | Memory | Against |\n|---|---|---|---|")
    for kind in KINDS:
        million, tenth = data(kind, 1_000_000), data(kind, 100_000)
        costs = speed.costs(("-m", "holdgate", *million), ("-c", EXACT, *million), ("-m", "holdgate", *tenth))
        speed.report(f"a million texts, {kind}", costs[0], exact=costs[1], tenth=costs[2])
    speed.report("2,000 photos of 640 × 480", *speed.costs(("-m", "holdgate", *data("images", 2_000))))


if __name__ == "__main__":
    if sys.argv[1] == "--make":
        (make_texts if sys.argv[4] in KINDS else make_images)(*sys.argv[2:])
    else:
        main(*sys.argv[1:])
