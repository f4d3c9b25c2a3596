"""A file or a folder for each source of mixture, or each task of maml."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import (
    LINEAR,
    NAMES,
    answer,
    blobs,
    column,
    mentions,
    nestgrad,
    refusal,
    run,
    table,
    the_note,
    write_hdf5,
)

FILES = ["vendors/a.csv", "vendors/b.csv", "vendors/c.csv"]
TARGET = ["--validation", "target.csv", LINEAR]
BRIEF = {"run.steps": 20, "problem.final_steps": 20}


def frame_of(seed, shades):
    features, labels = blobs(60, seed, width=3)
    shade = np.random.default_rng(seed).choice(shades, 60)
    return pd.DataFrame(features, columns=list("xyz")).assign(shade=shade, animal=NAMES[labels])


@pytest.fixture
def vendors():
    """Return the sources. Each has a category that another lacks."""
    shades = {"a": ["red", "tan"], "b": ["tan", "grey"], "c": ["grey", "red"]}
    frames = {name: frame_of(seed, own) for seed, (name, own) in enumerate(shades.items())}
    Path("vendors").mkdir()
    for name, frame in frames.items():
        frame.to_csv(f"vendors/{name}.csv", index=False)
    frame_of(9, ["red", "grey"]).to_csv("target.csv", index=False)
    return frames


def mix(*arguments, out="run", **options):
    return run("mixture", *arguments, *TARGET, out=out, keys=BRIEF, **options)


def checked(*files):
    return nestgrad("check", "mixture", "--train", *files, *TARGET, keys=BRIEF)


def refused(*files):
    return refusal("check", "mixture", "--train", *files, *TARGET)


def names(out="run"):
    return list(column(f"{out}/weights.csv", "name", str))


def test_every_way_to_give_the_files_is_the_same_as_one_table(vendors):
    pd.concat(vendors, names=["vendor"]).droplevel(1).to_csv("all.csv")
    mix("--train", "all.csv", "--group", "vendor", out="table")
    vendors["b"].iloc[:, ::-1].to_csv("vendors/b.csv", sep=";", decimal=",")
    Path("list.toml").write_text(f"[problem]\nkind = 'mixture'\n[data]\ntrain = {FILES}\n")
    ways = [
        ["--train", *FILES, "mixture"],
        ["mixture", *(word for file in FILES for word in ("--train", file))],
        ["mixture", "--train", "vendors"],
        ["mixture", "--train", "vendors/*.csv"],
        ["list.toml"],
    ]
    for number, way in enumerate(ways):
        run(*way, *TARGET, out=f"run{number}", keys=BRIEF)
        assert names(f"run{number}") == ["a", "b", "c"]
        assert answer(f"run{number}").tobytes() == answer("table").tobytes(), way


def test_equal_stems_stay_apart_and_a_folder_is_one_source(vendors):
    for path in ("east/data.csv", "west/data.csv", "north/1.csv", "north/2.csv"):
        Path(path).parent.mkdir(exist_ok=True)
        vendors["a"].to_csv(path, index=False)
    Path("b.csv.gz").write_bytes(gzip.compress(Path("vendors/b.csv").read_bytes()))
    done = checked("east/data.csv", "west/data.csv", "north/", "b.csv.gz")
    assert "'east/data' (60), 'west/data' (60), 'north' (120), 'b' (60)" in done.stdout
    assert mentions(refused("east/data.csv", "west/../east/data.csv"), "twice")


@pytest.mark.parametrize(
    ("change", "terms"),
    [
        (lambda frame: frame.drop(columns="y"), ["vendors/b.csv", "'y'"]),
        (lambda frame: frame.assign(w=1), ["vendors/b.csv", "'w'"]),
        (lambda frame: frame[:0], ["vendors/b.csv", "no rows"]),
        (lambda frame: frame.assign(animal=""), ["'b'", "label"]),
        (lambda frame: frame.assign(animal=frame.animal.str[0]), ["vendors/b.csv", "'c'", "'cat'"]),
    ],
)
def test_a_source_that_does_not_fit_is_named(vendors, change, terms):
    change(vendors["b"]).to_csv("vendors/b.csv", index=False)
    assert mentions(refused(*FILES), *terms)


def test_notes_and_skipped_rows_name_their_own_file_and_line(vendors):
    b, c = vendors["b"].replace("cat", "Cat").assign(extra=1), vendors["c"].replace("fox", "vixen")
    b.loc[4, "x"], c.loc[6, "animal"] = 1e9, ""
    b.to_csv("vendors/b.csv", index=False)
    Path("vendors/c.csv").write_text(c.to_csv(index=False) + "1,2\n")
    done = mix("--train", *FILES, "--set=data.bad_rows=skip", "--set=data.ignore=extra")
    for terms in (["b.csv", "'Cat'"], ["c.csv", "'vixen'"], ["b.csv:6", "'x'"], ["c.csv:8"]):
        assert the_note(done.stderr, *terms)
    (skipped,) = table("run/skipped.csv")
    assert skipped["file"].endswith("c.csv") and "c.csv:62" in skipped["reason"]


def test_a_resumed_run_checks_every_file(vendors):
    mix("--train", *FILES, ranks=2)
    run("--resume", "--steps", 30)
    vendors["c"].loc[59, "x"] += 1
    vendors["c"].to_csv("vendors/c.csv", index=False)
    assert "other data" in refusal("run", "--resume", "--steps", 40, "--out", "run")


def test_each_folder_of_images_is_a_source():
    random = np.random.default_rng(0)
    for folder in ("all/a", "all/b", "target"):
        for number in range(12):
            Path(folder, NAMES[number % 2]).mkdir(parents=True, exist_ok=True)
            pixels = random.integers(0, 128, (4, 4), np.uint8) + 100 * (number % 2)
            Image.fromarray(pixels).save(Path(folder, NAMES[number % 2], f"{number}.png"))
    for out, folders in (("whole", ["all"]), ("list", ["all/a", "all/b"]), ("pattern", ["all/*"])):
        run("mixture", "--train", *folders, "--validation", "target", LINEAR, out=out, keys=BRIEF)
        assert names(out) == ["a", "b"] and answer(out).tobytes() == answer("whole").tobytes()


def test_arrays_are_sources_too():
    (a, a_labels), (b, b_labels), target = (blobs(40, seed) for seed in range(3))
    np.savez("a.npz", x=a, y=a_labels)
    write_hdf5("b.h5", features=b, labels=b_labels)
    np.savez("target.npz", x=target[0], y=target[1])
    np.savez(
        "all.npz", x=np.r_[a, b], y=np.r_[a_labels, b_labels], groups=np.repeat(["a", "b"], 40)
    )
    for out, files in (("whole", ["all.npz"]), ("list", ["a.npz", "b.h5"])):
        run("mixture", "--train", *files, "--validation", "target.npz", LINEAR, out=out, keys=BRIEF)
    assert names("list") == ["a", "b"] and answer("list").tobytes() == answer("whole").tobytes()


def test_each_file_is_a_task_of_maml(vendors):
    pd.concat(vendors, names=["task"]).droplevel(1).to_csv("all.csv")
    arguments = ["maml", LINEAR, "--steps", 20]
    run(*arguments, "--train", "all.csv", "--test", "all.csv", "--group", "task", out="table")
    run(*arguments, "--train", *FILES, "--test", "vendors")
    assert answer().tobytes() == answer("table").tobytes()
    by_column = nestgrad("predict", "table", "all.csv", "--adapt", "all.csv").stdout
    assert nestgrad("predict", "run", "vendors", "--adapt", "vendors").stdout == by_column


def test_other_problems_join_the_files_of_one_flag_and_take_the_last_of_several(vendors):
    run("hyperclean", "--train", *FILES, LINEAR, "--steps", 20, keys={"problem.refit": 10})
    assert list(column("run/cleaned.csv", "x")) == list(pd.concat(vendors).x)
    done = nestgrad(
        "check", "discrepancy", "--train", "absent.csv", "--train", FILES[0], *TARGET[:2]
    )
    assert "60 training" in done.stdout and the_note(done.stderr, "last", "--train")
