"""Image folders, resizing, CIFAR and STL-10, against Pillow and the same pixels in HDF5."""

import gzip
import io
import pickle
import re
import shutil
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from support import (
    NAMES,
    answer,
    dataset,
    mentions,
    messages,
    nestgrad,
    refusal,
    run,
    table,
    the_line,
    write_hdf5,
)

SHORT = {"run.steps": 5, "run.baselines": "false"}
AUC = SHORT | {"data.holdout": 0, "problem.warm_start": 5, "problem.positive": "dog"}
NUMBERED = {"problem.positive": "[2, 3]"}

HEIF = b"\0\0\0\x18ftypheic" + bytes(64)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def picture(mode, height=11, width=13):
    return Image.fromarray(noise(height, width, 4), "RGBA").convert(mode)


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content)


def write_folder(folder, pixels):
    """Return the labels. The files are written in reverse, so only sorting gives the row order."""
    labels = NAMES[np.arange(len(pixels)) * 3 // len(pixels)]
    for row in reversed(range(len(pixels))):
        put(f"{folder}/{labels[row]}/{row:03}.png", encoded(Image.fromarray(pixels[row])))
    return labels.astype("S")


def train(path, *arguments, keys=None, out="run"):
    """Return the run's notes."""
    shutil.rmtree(out, ignore_errors=True)
    done = run("auc", "--train", path, *arguments, keys=AUC | (keys or {}), out=out)
    return messages(done.stderr, "note")


def answer_for(path, keys=None):
    train(path, keys=keys)
    return answer().tobytes(), mean_image().tolist()


def refused(path, keys=None):
    message = refusal("run", "auc", "--train", path, keys=AUC | (keys or {}))
    assert not Path("runs").exists()
    return message


def mean_image():
    shape = dataset("run/result.h5", "preprocessing/shape")
    return dataset("run/result.h5", "preprocessing/mean").reshape(shape)


def as_read(content, keys=None):
    """Return the pixels that nestgrad reads, as the mean image of a folder of copies."""
    for name in NAMES:
        put(f"copies/{name}/image.png", content)
    assert train("copies", keys=keys) == []
    return mean_image()


def scores(*arguments):
    nestgrad("predict", "run", *arguments, "--out", "scores.csv")
    return [row["score"] for row in table("scores.csv")]


@pytest.fixture
def pixels():
    """Write the same images to the folder 'pets' and to pets.h5, and return their pixels."""
    values = noise(12, 8, 10, 3)
    write_hdf5("pets.h5", features=values, labels=write_folder("pets", values))
    return values


@pytest.mark.parametrize("shape", [(8, 10), (8, 10, 3)])
@pytest.mark.parametrize(
    "keys", [{}, {"data.image_size": "[5, 4]", "data.channels": 1}, {"data.channels": 3}]
)
def test_a_folder_equals_its_pixels_in_other_formats(shape, keys):
    pixels = noise(12, *shape)
    labels = write_folder("pets", pixels)
    expected = answer_for("pets", keys)
    write_hdf5("pets.h5", features=pixels, labels=labels)
    assert answer_for("pets.h5", keys) == expected
    np.savetxt("pets.csv", np.c_[pixels.reshape(12, -1), labels.astype(str)], "%s", ",")
    assert answer_for("pets.csv", keys | {"data.shape": list(shape)}) == expected


def test_two_levels_of_folders_are_tasks_and_classes():
    pixels, tasks = noise(24, 6, 6), ["B", "a-2", "a"]  # Bytewise, 'a-2/' comes before 'a/'.
    labels = [write_folder(f"tasks/{task}", part) for task, part in zip(tasks, np.split(pixels, 3))]
    groups = np.repeat(tasks, 8).astype("S")
    write_hdf5("tasks.h5", features=pixels, labels=np.concatenate(labels), groups=groups)
    run("maml", "--train", "tasks", keys=SHORT)
    run("maml", "--train", "tasks.h5", keys=SHORT, out="hdf5")
    assert answer().tobytes() == answer("hdf5").tobytes()
    assert scores("tasks", "--adapt", "tasks") == scores("tasks.h5", "--adapt", "tasks.h5")


def png(height, width, lines, depth=8, colour=0, interlaced=0):
    """Encode the kinds of PNG that Pillow cannot write."""
    header = struct.pack(">2I5B", width, height, depth, colour, 0, 0, interlaced)
    data = zlib.compress(b"".join(b"\0" + line.tobytes() for line in lines))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in (b"IHDR" + header, b"IDAT" + data, b"IEND")
    )


def interlaced_png(pixels):
    passes = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2)]
    lines = [line for y, x, dy, dx in [*passes, (1, 0, 2, 1)] for line in pixels[y::dy, x::dx]]
    return png(*pixels.shape[:2], lines, colour=2, interlaced=1)


def with_gamma(content):
    chunk = b"gAMA" + struct.pack(">I", 100000)
    gamma = struct.pack(">I", 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return content[:33] + gamma + content[33:]


KINDS = {
    "one bit": ("L", encoded(picture("1"))),
    "two bits": ("L", png(11, 12, noise(11, 3), depth=2)),
    "four bits": ("L", png(11, 12, noise(11, 6), depth=4)),
    "palette": ("RGB", encoded(picture("RGB").quantize(16), bits=4)),
    "grey palette": ("L", encoded(picture("L").convert("P"))),
    "transparent palette": ("RGB", encoded(picture("RGB").quantize(4), transparency=1)),
    "transparent grey": ("L", encoded(picture("1").convert("L"), transparency=0)),
    "grey and alpha": ("L", encoded(picture("LA"))),
    "colour and alpha": ("RGB", encoded(picture("RGBA"))),
    "interlaced": ("RGB", interlaced_png(noise(11, 13, 3))),
    "gamma": ("RGB", with_gamma(encoded(picture("RGB")))),
    "jpeg": ("RGB", encoded(picture("RGB"), "JPEG")),
    "grey jpeg": ("L", encoded(picture("L"), "JPEG")),
    "progressive": ("RGB", encoded(picture("RGB"), "JPEG", progressive=True)),
    "cmyk": ("RGB", encoded(Image.fromarray(noise(11, 13, 4), "CMYK"), "JPEG")),
    "trailer": ("RGB", encoded(picture("RGB"), "JPEG") + b"a phone's video"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_image_has_pillows_pixels(kind):
    mode, content = KINDS[kind]
    image = Image.open(io.BytesIO(content)).convert("RGBA")
    expected = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert(mode)
    assert np.array_equal(as_read(content), expected)


def test_sixteen_bits_are_rounded_to_eight():
    samples = np.random.default_rng(0).integers(0, 65536, (5, 6, 3)).astype(">u2")
    assert np.array_equal(as_read(png(5, 6, samples, 16, colour=2)), np.round(samples / 257))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright(orientation):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x0112] = orientation
    content = encoded(picture("RGB"), "JPEG", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    assert np.array_equal(as_read(content), expected)


@pytest.mark.parametrize("size", [(7, 9), (1, 1), (40, 17), (61, 130)])
def test_resizing_agrees_with_pillow(size):
    image = picture("RGB", 40, 50)
    expected = np.array(image.resize(size[::-1], Image.Resampling.BILINEAR))
    resized = as_read(encoded(image), {"data.image_size": list(size)})
    np.testing.assert_allclose(resized, expected, atol=1)


def test_grey_agrees_with_pillow():
    grey = as_read(encoded(picture("RGB")), {"data.channels": 1})
    np.testing.assert_allclose(grey, np.array(picture("L")), atol=1)


def test_real_numbers_are_resized_without_rounding():
    values = np.random.default_rng(0).random((8, 10), np.float32)
    write_hdf5("real.h5", features=[values] * 3, labels=NAMES.astype("S"))
    train("real.h5", keys={"data.image_size": 4})
    expected = Image.fromarray(values).resize((4, 4), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(mean_image(), np.array(expected), atol=1e-6)


def test_mixed_images_get_one_shape_and_the_run_repeats():
    for name, mode, height in zip(NAMES, ["L", "RGB", "L"], [30, 96, 200]):
        put(f"photos/{name}/a.JPG", encoded(picture(mode, height, 128), "JPEG"))
    (note,) = train("photos")
    assert mentions(note, "48 x 64", "data.image_size")
    assert mean_image().shape == (48, 64, 3)
    run("run/config.toml", out="again", ranks=1)
    assert answer("again").tobytes() == answer().tobytes()


def test_predict_treats_new_images_as_training_did(pixels):
    train("pets", keys={"data.image_size": 5, "data.channels": 1})
    expected = scores("pets.h5")
    assert len(set(expected)) == 12
    for row, image in enumerate(pixels):
        put(f"new/{row:02}.png", encoded(Image.fromarray(image)))
    assert scores("new") == expected
    assert float(*scores("new/03.png")) == pytest.approx(float(expected[3]))
    put("new/more/deeper.png", Path("new/11.png").read_bytes())
    assert len(scores("new")) == 13


def test_predict_gives_a_table_the_runs_shape(pixels):
    train("pets", keys={"data.shape": [8, 10, 3], "data.image_size": 5})
    np.savetxt("new.csv", pixels.reshape(12, -1), "%d", ",")
    assert scores("new.csv") == scores("pets")


@pytest.mark.usefixtures("pixels")
def test_other_folders_are_converted_to_the_training_shape():
    write_folder("other", noise(6, 20, 20))
    (note,) = train("pets", "--test", "other")
    assert mentions(note, "other", 6, "8 x 10")


@pytest.mark.usefixtures("pixels")
def test_stray_files_and_links_change_nothing():
    for name in (".DS_Store", "cat/._000.png", "cat/Thumbs.db", "desktop.ini", "README.txt"):
        put(f"pets/{name}", b"\0\5stray")
    for name in (".ipynb_checkpoints/a.png", "__MACOSX/cat/a.png"):
        put(f"pets/{name}", encoded(picture("RGB")))
    put("pets/cat/a.ppm", encoded(picture("RGB"), "PPM"))
    put("pets/cat/b.jpg", HEIF)
    Path("pets/owl").mkdir()
    Path("pets/cat/000.png").rename("pets/cat/000.JPG")
    Path("pets/cat/001.png").rename("pets/cat/001")
    for name in ("dog", "cat/002.png"):
        Path("pets", name).symlink_to(Path("pets", name).rename(Path(name).name).resolve())
    Path("pets/fox/up").symlink_to("../..")
    notes = train("pets")
    named = [re.findall(r"'(.+?)'", note) for note in notes]
    assert sorted(named) == [["README.txt"], ["cat/a.ppm", "cat/b.jpg"], ["fox/up"], ["owl"]]
    assert the_line(notes, "cat/a.ppm", "format") and the_line(notes, "fox/up", "link")
    assert answer_for("pets") == answer_for("pets.h5")


def test_a_folder_of_train_and_test_gets_a_note():
    for part in ("train", "test"):
        write_folder(f"pets/{part}", noise(6, 4, 4))
    assert the_line(train("pets"), "pets/train")


PNG, JPEG = (encoded(picture("RGB", 40, 40), kind) for kind in ("PNG", "JPEG"))


def jpeg_that_claims(side):
    at = JPEG.index(b"\xff\xc0") + 5
    return JPEG[:at] + struct.pack(">2H", side, side) + JPEG[at + 4 :]


BAD_IMAGES = {
    "empty": (b"", "empty"),
    "web page": (b"<html>Not found</html>", "neither"),
    "half a png": (PNG[: len(PNG) // 2], "cut short"),
    "png header": (PNG[:20], "cut short"),
    "changed png": (PNG[:200] + b"????" + PNG[204:], "damaged"),
    "vast png": (png(10**6, 10**6, []), "memory"),
    "hollow png": (png(9000, 9000, []), "cut short"),
    "jpeg without its end": (JPEG[:-100], "cut short"),
    "jpeg header": (JPEG[:100], "cut short"),
    "jpeg without its middle": (JPEG[:-400] + JPEG[-2:], "damaged"),
    "hollow jpeg": (jpeg_that_claims(9000), "damaged"),
}


@pytest.mark.usefixtures("pixels")
@pytest.mark.parametrize("kind", BAD_IMAGES)
def test_a_bad_image_is_named(kind):
    content, cause = BAD_IMAGES[kind]
    put("pets/dog/bad.jpg", content)
    assert mentions(refused("pets"), "pets/dog/bad.jpg", cause)


@pytest.mark.usefixtures("pixels")
def test_unusable_folders_are_refused():
    assert mentions(refused("pets/cat"), "pets/cat", "labels")
    put("scans/cat/a.heic", HEIF)
    assert mentions(refused("scans"), "cat/a.heic", "convert")
    assert mentions(refused("scans/cat/a.heic"), "scans/cat/a.heic", "PNG", "JPEG")
    write_folder("deep/a/b", noise(3, 4, 4))
    assert mentions(refused("deep"), 3, "class/image")
    put("pets/preview.png", PNG)
    assert mentions(refused("pets"), "preview.png", "class/image")
    Path("pets/cat/gone.png").symlink_to("nowhere")
    assert mentions(refused("pets"), "pets/cat/gone.png", "link")


@pytest.mark.usefixtures("auc")
@pytest.mark.parametrize(
    ("keys", "terms"),
    [
        ({"data.shape": [2, 2]}, ["data.shape", "rare.csv", 4, 6]),
        ({"data.shape": 6}, ["data.shape", "[height, width]"]),
        ({"data.image_size": 4}, ["data.image_size", "data.shape"]),
        ({"data.image_size": [4, 4, 3]}, ["data.image_size", "[height, width]"]),
        ({"data.channels": 2}, ["data.channels", 1, 3]),
        ({"data.shape": [1, 3, 2], "data.channels": 1}, ["data.channels", "rare.csv"]),
        ({"data.shape": [2, 3], "data.image_size": 65535}, ["memory"]),
    ],
)
def test_bad_image_options_are_refused(keys, terms):
    assert mentions(refused("rare.csv", keys=keys), *terms)


LABELS = np.arange(20, dtype=np.uint8) % 9 + 1


def cifar(pixels, *labels):
    return np.column_stack([*labels, pixels.transpose(0, 3, 1, 2).reshape(len(pixels), -1)])


@pytest.mark.parametrize(
    ("name", "folder", "labels"),
    [
        ("data_batch_1.bin", "cifar-10-batches-bin", [LABELS]),
        ("train.bin", "cifar-100-binary", [LABELS[::-1] + 10, LABELS + 90 * (LABELS > 5)]),
    ],
)
def test_cifar_equals_its_pixels_in_hdf5(name, folder, labels):
    pixels = noise(20, 32, 32, 3)
    write_hdf5("same.h5", features=pixels, labels=labels[-1])
    expected = answer_for("same.h5", NUMBERED)
    content = cifar(pixels, *[column.astype(np.uint8) for column in labels]).tobytes()
    put(f"{folder}/{name}", content)
    put("renamed", gzip.compress(content))
    for path in (folder, f"{folder}/{name}", "renamed"):
        assert answer_for(path, NUMBERED) == expected
    put(name, content[:5000])
    put("renamed", content[:-1])
    for path in (name, "renamed"):
        assert mentions(refused(path), path, "CIFAR", "cut short")


def test_a_folder_of_batches_is_joined_in_order():
    pixels, keys = noise(20, 32, 32, 3), NUMBERED | {"data.image_size": 8}
    write_hdf5("same.h5", features=pixels, labels=LABELS)
    for number, batch in enumerate(np.split(cifar(pixels, LABELS), 5), 1):
        put(f"cifar/data_batch_{number}.bin.gz", gzip.compress(batch.tobytes()))
    put("cifar/test_batch.bin", cifar(255 - pixels, LABELS).tobytes())
    assert answer_for("cifar", keys) == answer_for("same.h5", keys)


def test_stl_equals_its_pixels_in_hdf5():
    pixels = noise(20, 96, 96, 3)
    write_hdf5("same.h5", features=pixels, labels=LABELS + 1)
    expected = answer_for("same.h5", NUMBERED)
    content = pixels.transpose(0, 3, 2, 1).tobytes()
    for name in ("stl/train_X.bin", "stl/unlabeled_X.bin", "renamed"):
        put(name, content)
    put("stl/train_y.bin.gz", gzip.compress((LABELS + 1).tobytes()))
    for path in ("stl", "stl/train_X.bin"):
        assert answer_for(path, NUMBERED) == expected
    assert answer_for("renamed", NUMBERED | {"data.train.labels": "stl/train_y.bin.gz"}) == expected
    assert scores("stl/unlabeled_X.bin") == scores("same.h5")
    assert mentions(refused("stl/train_y.bin.gz"), "train_y.bin.gz", "_X.bin")
    put("stl/train_y.bin", LABELS[1:].tobytes())
    assert mentions(refused("stl"), "train_y.bin", 19, 20)
    put("stl/train_X.bin", content[:-1])
    assert mentions(refused("stl"), "train_X.bin", "STL-10", "cut short")


@pytest.mark.usefixtures("pixels")
def test_archives_and_pickles_are_refused_with_what_to_do():
    assert "tar -xf" in refused(shutil.make_archive("pets", "gztar", "pets"))
    assert "unzip" in refused(shutil.make_archive("pets", "zip", "pets"))
    put("a.png.gz", gzip.compress(PNG))
    assert mentions(refused("a.png.gz"), "a.png.gz", "unpack")
    put("cifar-10-batches-py/data_batch_1", pickle.dumps({"labels": [1]}, protocol=2))
    for path in ("cifar-10-batches-py", "cifar-10-batches-py/data_batch_1"):
        assert "cifar-10-binary.tar.gz" in refused(path)
