"""Small pictures that differ from each other as photos do."""

import io

import numpy as np
from PIL import Image
from support import write

TINTS = {"red": (70, 0, 0), "green": (0, 70, 0), "blue": (0, 0, 70)}


def picture(seed, tint=(0, 0, 0)):
    noise = np.random.default_rng(seed).integers(180, size=(20, 20, 3)) + tint
    return Image.fromarray(noise.astype(np.uint8)).resize((80, 80), Image.Resampling.BICUBIC)


def save(name, image, form="PNG", **options):
    image.save(content := io.BytesIO(), form, **options)
    return write(name, content.getvalue())


def photos(folder, seeds):
    """A folder for each tint. It returns the files."""
    names = list(TINTS)
    return [save(f"{folder}/{names[n % 3]}/{n}.png", picture(n, TINTS[names[n % 3]])) for n in seeds]


def shrunk(source, name):
    with Image.open(source) as image:
        return save(name, image.convert("RGB").resize((60, 60)), "JPEG", quality=70)
