"""Decoding an image, and the hashes by which its copies are known."""

import hashlib
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from holdgate.errors import InputError
from holdgate.phrases import printable

if TYPE_CHECKING:
    from PIL.Image import Image

# The columns of an image's row: its file's bytes, and where that was. The path shows the class, so it is no feature.
IMAGE = "image_file"
IMAGE_PATH = "image_path"
# The last three cannot be decoded, and are here so that they are an error and not passed over.
IMAGE_ENDINGS = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif", ".heic", ".heif")
MAX_PIXELS = 80_000_000
MAX_BYTES = 250_000_000
NEEDS_PILLOW = "Images need Pillow. Install the extra: pip install 'holdgate[images]'."

_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
_SIDE, _FREQUENCIES = 64, 16
_COSINES = np.cos(np.pi / _SIDE * np.outer(np.arange(_FREQUENCIES), np.arange(_SIDE) + 0.5))
_AT_ONCE = 256

T = TypeVar("T")


def has_pillow() -> bool:
    return find_spec("PIL") is not None


def image_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


@contextmanager
def opened(content: bytes, name: str) -> Iterator["Image"]:
    """With only its header read. A fault in decoding the rest is explained too."""
    if not has_pillow():
        raise InputError(NEEDS_PILLOW)
    from PIL import Image

    too_large = InputError(f"{printable(name)} is over the limit of {MAX_PIXELS:,} pixels. Scale it down.")
    try:
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            yield image
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(
            f"{printable(name)} cannot be read as an image: it is damaged, or none of {', '.join(_FORMATS)}. "
            "Save it again, or remove it."
        ) from error


def usual_ending(content: bytes) -> str:
    with opened(content, "An image") as image:
        return ".jpg" if image.format in ("JPEG", "MPO") else f".{str(image.format).lower()}"


def decode(content: bytes, name: str, side: int | None = None) -> "Image":
    """Upright and in RGB, with white behind what is transparent. With `side`, scaled to that square."""
    with opened(content, name) as image:
        from PIL import Image, ImageOps

        if side:
            image.draft(None, (2 * side, 2 * side))
        upright = ImageOps.exif_transpose(image)
        if upright.mode.startswith(("I", "F")):
            # Pillow would clip 16-bit values, and make most of a scan white.
            values = np.nan_to_num(np.asarray(upright, np.float32))
            upright = Image.fromarray(((values - values.min()) * (255 / (np.ptp(values) or 1))).astype(np.uint8))
        if upright.has_transparency_data:
            upright = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright.convert("RGBA"))
        coloured = upright.convert("RGB")
        return coloured.resize((side, side), Image.Resampling.LANCZOS) if side else coloured


def visual_hash(content: bytes, name: str) -> NDArray[np.uint64] | None:
    """256 bits: which of the lowest frequencies are above their median. None for a tiny or flat image."""
    with opened(content, name) as image:
        is_tiny = min(image.size) < 2 * _FREQUENCIES
    grey = np.asarray(decode(content, name, _SIDE).convert("L"), np.float64)
    frequencies = (_COSINES @ grey @ _COSINES.T).ravel()
    middle = np.median(frequencies)
    # Where a quarter of the frequencies are no more than rounding, as in a blank or a gradient, so are the bits.
    if is_tiny or grey.std() < 2 or np.quantile(abs(frequencies - middle), 0.25) < 4:
        return None
    return np.packbits(frequencies > middle).view(np.uint64)


def on_all_cores(work: Callable[[int], T], count: int, title: str) -> Sequence[T]:
    """`work` for each number under `count`, with progress at a terminal. Pillow and hashlib let threads run."""
    from rich.console import Console
    from rich.progress import Progress

    done: list[T] = []
    progress = Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    with warnings.catch_warnings(action="ignore"), progress, ThreadPoolExecutor(os.cpu_count()) as pool:
        task = progress.add_task(f"{title} {count:,} images", total=count)
        for start in range(0, count, _AT_ONCE):
            done += pool.map(work, range(start, min(count, start + _AT_ONCE)))
            progress.update(task, completed=len(done))
    return done
