"""Several sources, and frames of assets, from Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import NAMES, blobs, mentions, outcome

import nestgrad

BRIEF = {"run.steps": 20, "problem.final_steps": 20, "model.kind": "linear"}


def frame_of(seed):
    features, labels = blobs(60, seed, width=3)
    return pd.DataFrame(features, columns=list("xyz")).assign(animal=NAMES[labels])


def test_paths_and_named_frames_give_what_one_frame_with_groups_gives():
    frames = {"east": frame_of(0), "west": frame_of(1)}
    for name, frame in frames.items():
        frame.to_csv(f"{name}.csv", index=False)
    whole = pd.concat(frames, names=["vendor"]).reset_index(0)
    options = {"validation": frame_of(2), "settings": BRIEF, "verbose": False}
    nestgrad.run("mixture", whole, group="vendor", out="whole", **options)
    pairs = {name: (frame[list("xyz")], frame.animal) for name, frame in frames.items()}
    for number, train in enumerate((["east.csv", Path("west.csv")], frames, pairs)):
        nestgrad.run("mixture", train, out=f"run{number}", **options)
        assert outcome(f"run{number}") == outcome("whole")
        assert Path(f"run{number}/weights.csv").read_text() == Path("whole/weights.csv").read_text()
    with pytest.raises(nestgrad.InputError) as error:
        nestgrad.run("mixture", frames | {"north": frame_of(3).drop(columns="y")}, **options)
    assert mentions(str(error.value), "train['north']", "'y'")


def test_a_frame_of_prices_keeps_the_dates_of_its_index():
    days = pd.bdate_range("2023-01-02", periods=100)
    moves = np.random.default_rng(0).normal(0.001, 0.01, (100, 2))
    prices = pd.DataFrame(50 * np.cumprod(1 + moves, 0), days, ["A", "B"])
    prices.to_csv("prices.csv", index_label="date")
    options = {"steps": 100, "settings": {"problem.lowest_risk_steps": 100}, "verbose": False}
    nestgrad.run("portfolio", "prices.csv", out="file", **options)
    forms = [
        prices[::-1],
        pd.concat({"Close": prices, "Volume": 1e6 / prices}, axis=1),
        prices.rename_axis(index="date", columns="ticker").stack().to_frame("close"),
        {name: prices[name].to_frame("Close") for name in prices},
    ]
    for number, train in enumerate(forms):
        nestgrad.run("portfolio", train, out=f"run{number}", **options)
        assert Path(f"run{number}/weights.csv").read_text() == Path("file/weights.csv").read_text()
