"""Generates images that a model can classify well only if it tolerates small shifts."""

from pathlib import Path

import numpy as np
from PIL import Image
from support import write_hdf5


def glyphs(labels, seed, side=12, channels=None):
    """Each label has a pattern of its own, which is shifted by up to a pixel and made noisy."""
    random = np.random.default_rng(seed)
    tail = (channels,) if channels else ()
    images = []
    for label in labels:
        coarse = np.random.default_rng(1000 + label).integers(0, 2, (5, 5, *tail))
        pattern = coarse.repeat(side // 4, 0).repeat(side // 4, 1)
        top, left = random.integers(0, 3, 2)
        images.append(pattern[top : top + side, left : left + side])
    noise = random.normal(0, 25, (len(labels), side, side, *tail))
    return np.clip(50 + 150 * np.array(images) + noise, 0, 255).astype(np.uint8)


def write_glyphs(path, rows, seed, classes=2, **options):
    labels = np.arange(rows) % classes
    features = glyphs(labels, seed, **options)
    write_hdf5(path, features=features, labels=labels, groups=np.arange(rows) // classes % 3)
    return features, labels


def write_class_folders(folder, classes, drawings, seed):
    for label in classes:
        directory = Path(folder, f"sign{label}")
        directory.mkdir(parents=True)
        for number, pixels in enumerate(glyphs([label] * drawings, seed + label)):
            Image.fromarray(pixels).save(directory / f"{number}.png")
