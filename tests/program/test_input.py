"""The ways in which a table may be saved, and the refusal of bad files and bad usage."""

import errno
import gzip
import os
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from support import (
    NAMES,
    answer,
    blobs,
    column,
    dataset,
    mentions,
    refusal,
    run,
    the_note,
    write_csv,
    write_hdf5,
    write_table,
)

SHORT = {"run.steps": 5, "problem.warm_start": 5, "run.baselines": "false"}


def answer_for(train, *arguments, out="run"):
    run("auc", "--train", train, *arguments, keys=SHORT, out=out)
    return answer(out).tobytes()


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "byte-order mark": lambda text: "\ufeff" + text,
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.replace("f0", "größe").encode("cp1252"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "padding": lambda text: text.replace(",", " , "),
    "quotes": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "trailing separators": each_line(lambda line: line + ",,"),
    "blank rows": lambda text: text.replace("\n", "\n\n,,,,,,\n", 3),
    "title": lambda text: "Animals of 2020\n\n" + text,
    "no header": lambda text: text.split("\n", 1)[1],
    "numbered header": lambda text: "0,1,2,3,4,5,6\n" + text.split("\n", 1)[1],
    "row numbers": lambda text: "".join(
        f"{number - 1 if number else ''},{line}\n" for number, line in enumerate(text.splitlines())
    ),
}


@pytest.mark.usefixtures("auc")
@pytest.mark.parametrize("name", SPELLINGS)
def test_a_table_as_people_save_it_gives_the_same_answer(name):
    saved = SPELLINGS[name](Path("rare.csv").read_text())
    Path("saved.csv").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    assert answer_for("saved.csv") == answer_for("rare.csv", out="clean")


def idx(values):
    return (
        struct.pack(f">3xB{values.ndim}I", values.ndim, *values.shape).replace(
            b"\0\0\0", b"\0\0\x08", 1
        )
        + values.astype(np.uint8).tobytes()
    )


@pytest.fixture
def images():
    random = np.random.default_rng(0)
    pixels, labels = random.integers(0, 256, (50, 8, 9), np.uint8), np.arange(50) % 3 // 2
    Path("a-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(pixels)))
    Path("a-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(labels)))
    return pixels, labels


def test_pixels_mean_the_same_in_every_format(images):
    pixels, labels = images
    expected = answer_for("a-images-idx3-ubyte.gz")
    assert dataset("run/result.h5", "preprocessing/scale") == pytest.approx(1 / 255)
    Path("plain").write_bytes(idx(pixels))
    Path("labels.txt").write_text("".join(f"{label}\n" for label in labels))
    assert answer_for("plain", "--set=data.train.labels=labels.txt", out="idx") == expected
    write_hdf5("a.h5", features=pixels[..., None], labels=labels.astype(bool))
    assert answer_for("a.h5", out="hdf5") == expected
    np.savetxt("a.csv", np.c_[labels, pixels.reshape(50, -1)], delimiter=",")
    assert answer_for("a.csv", "--label", 0, out="csv") == expected


@pytest.mark.usefixtures("auc")
@pytest.mark.parametrize("kind", ["S", object])
def test_hdf5_takes_doubles_and_text_labels(kind):
    features, labels = blobs(1000, seed=4, shares=(0.95, 0.05))
    write_hdf5("a.h5", features=features, labels=NAMES[labels].astype("S").astype(kind))
    assert answer_for("a.h5") == answer_for("rare.csv", out="csv")


def test_missing_cells_take_the_training_mean():
    rows = [[1, 5, 0], ["NA", 6, 1], [3, "", 0], [-99, 7, 1]]
    write_table("a.csv", ["a", "b", "label"], rows)
    done = run("auc", "--train", "a.csv", keys=SHORT | {"data.missing": "[-99]"})
    assert the_note(done.stderr, 3, "missing")
    assert list(dataset("run/result.h5", "preprocessing/mean")) == [2, 6]


def test_a_range_of_rows_keeps_the_row_numbers_of_the_file(hyperclean):
    run(*hyperclean, "--steps", 5, keys={"data.train.rows": "[100, 200]"})
    assert sorted(column("run/suspects.csv", "row", int)) == list(range(100, 200))


def edit(name, pattern, replacement, count=1):
    text = re.sub(pattern, replacement, Path(name).read_text(), count=count, flags=re.MULTILINE)
    Path(name).write_text(text)


def cut(name, content):
    Path(name).write_bytes(content[: len(content) // 2])


def cut_gzip():
    cut("noisy.csv", gzip.compress(Path("noisy.csv").read_bytes()))


def cut_hdf5():
    write_hdf5("noisy.csv", features=np.ones((900, 6)), labels=np.arange(900) % 2)
    cut("noisy.csv", Path("noisy.csv").read_bytes())


def other_width(header):
    write_csv("trusted.csv", *blobs(30, seed=1, width=4))
    if not header:
        edit("trusted.csv", "f0.*\n", "")


def write(content):
    return lambda: Path("noisy.csv").write_bytes(content)


def write_datasets(**datasets):
    return lambda: write_hdf5("noisy.csv", **datasets)


# Each case has a function that spoils a file, and the terms that the error must mention.
BAD_FILES = {
    "absent": (lambda: Path("noisy.csv").unlink(), "noisy.csv", os.strerror(errno.ENOENT)),
    "empty": (write(b"\n"), "noisy.csv", "empty"),
    "only a header": (write(b"a,b,c\n"), "noisy.csv", "no rows"),
    "short row": (lambda: edit("noisy.csv", r",\w+\n\Z", ""), "noisy.csv:601", 6, 7),
    "cut gzip": (cut_gzip, "noisy.csv", "gzip"),
    "cut idx": (lambda: cut("noisy.csv", idx(np.ones((9, 3, 3)))), "noisy.csv", 81, 32),
    "cut hdf5": (cut_hdf5, "noisy.csv", "HDF5"),
    "no features": (write_datasets(X=np.ones(3)), "noisy.csv", "'features'"),
    "few labels": (write_datasets(features=[1, 2, 3], labels=[0, 1]), "'labels'", 2, 3),
    "infinite": (write_datasets(features=[1, np.inf], labels=[0, 1]), "row 1", "infinite"),
    "zip": (write(b"PK\3\4\0\0"), "noisy.csv", "zip"),
    "words": (lambda: edit("noisy.csv", r"^[-\d.]+", r"<\g<0>", 99), "noisy.csv:2", "'f0'", 98),
    "open quote": (lambda: edit("noisy.csv", "cat", '"cat'), "noisy.csv", "quote"),
    "few labels given": (lambda: edit("noisy.csv", "cat|dog", "", 0), "'animal'", "--label"),
    "one class": (lambda: edit("noisy.csv", "dog|fox", "cat", 0), "noisy.csv", "'cat'"),
    "one trusted class": (lambda: edit("trusted.csv", "dog|fox", "cat", 0), "trusted.csv", "'cat'"),
    "new labels": (lambda: edit("test.csv", "(cat|dog|fox)", r"\1s", 0), "test.csv", "'cats'"),
    "new column": (lambda: edit("trusted.csv", "f2", "height"), "trusted.csv", "'f2'", "'height'"),
    "few columns": (lambda: other_width(header=True), "trusted.csv", "'f4'", "'f5'"),
    "few unnamed columns": (lambda: other_width(header=False), "trusted.csv", 5, 7),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_refused_once(hyperclean, case):
    spoil, *terms = BAD_FILES[case]
    spoil()
    assert mentions(refusal("run", *hyperclean, "--out", "run", ranks=2), *terms)
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("arguments", "terms"),
    [
        (["--set", "solver.alhpa=1"], ["solver.alhpa", "solver.alpha"]),
        (["--set", "solver.eta=2"], ["solver.eta", 2, "(0, 1]"]),
        (["--set", "problem.noise=1"], ["problem.noise"]),
        (["--set", "solver.batch=0"], ["solver.batch"]),
        (["--set", "steps"], ["KEY=VALUE"]),
        (["--steps", "many"], ["run.steps", "many"]),
        (["--solver", "coda-primal"], ["coda-primal", "fdehbo", "fmbo"]),
        (["--label", "animl"], ["'animl'", "'animal'"]),
        (["--label", "f1", "--set", "data.ignore=animal"], ["data.label", "classes"]),
        (["--set", "data.train.rows=[0, 601]"], ["data.train.rows", 601, 600]),
        (["--set", "data.holdout=0.01"], ["data.holdout", "2 rows"]),
        (["--frobnicate"], ["--frobnicate"]),
        (["--resume", "--restart", "a.h5"], ["--resume", "--restart"]),
    ],
)
def test_bad_usage_is_refused_once(hyperclean, arguments, terms):
    assert mentions(refusal("run", *hyperclean, *arguments, ranks=3), *terms)
    assert not Path("runs").exists()


@pytest.mark.usefixtures("hyperclean")
def test_a_bad_problem_command_or_run_directory_is_refused():
    Path("bad.toml").write_text('[problem]\nkind = "auc"\n[run\n')
    assert "bad.toml:3" in refusal("run", "bad.toml")
    assert mentions(refusal("run", "hyperklean"), "hyperklean", "hyperclean", "hyperrep", "auc")
    assert "--train" in refusal("run", "auc")
    assert "problem.positive" in refusal("run", "auc", "--train", "noisy.csv")
    assert mentions(refusal("train"), "train", "command")
    assert "result.h5" in refusal("predict", ".", "test.csv")
