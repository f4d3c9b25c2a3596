"""Weights of sources of text, for a language model."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

import nestgrad

transformers = pytest.importorskip("transformers")
NAMES = ["alpha", "beta", "gamma", "delta", "omega"]
KEYS = {"problem.context": 32, "problem.final_steps": 300, "sgd.rate": 0.01}


def text_of(source, words, seed=0):
    """Each source has a vocabulary of its own, over the same letters."""
    letters = np.random.default_rng(source).choice(list("abcdefghijklmnopqrstuvwxyz"), (30, 5))
    vocabulary = ["".join(word) for word in letters]
    return " ".join(np.random.default_rng([source, seed]).choice(vocabulary, words))


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture(autouse=True)
def files(in_scratch_directory):
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "n_positions": 32, "vocab_size": 256}
    transformers.GPT2Config(**sizes).save_pretrained("tiny")
    Path("sources/alpha/deep").mkdir(parents=True)
    Path("sources/alpha/deep/one.txt").write_text(text_of(0, 4000))
    Path("sources/alpha/picture.png").write_bytes(bytes(range(256)) * 4)
    Path("sources/beta.txt.gz").write_bytes(gzip.compress(text_of(1, 4000).encode()))
    for source in (2, 3, 4):
        write_lines(
            f"sources/{NAMES[source]}.jsonl", [{"text": text_of(source, 400, k)} for k in range(10)]
        )
    write_lines(
        "target.jsonl", [{"text": text_of(3 if k < 7 else 1, 200, 100 + k)} for k in range(10)]
    )


def weigh(train="sources", target="target.jsonl", settings=None, **more):
    keys = KEYS | (settings or {})
    return nestgrad.run("mixture", train, target, model="hf:tiny", settings=keys, **more)


def test_a_list_of_sources_gives_what_their_folder_gives():
    options = {"settings": {"problem.final_steps": 2}, "steps": 2, "verbose": False}
    listed, whole = weigh(sorted(Path("sources").iterdir()), **options), weigh(**options)
    assert list(listed.table("weights")["name"]) == sorted(NAMES)
    assert list(listed.table("weights")["weight"]) == list(whole.table("weights")["weight"])


@pytest.mark.parametrize("seed", [0, 1])
def test_the_weights_recover_the_targets_mixture(seed, capsys):
    run = weigh(seed=seed)
    table = run.table("weights")
    weights = dict(zip(table["name"], table["weight"]))
    assert weights["delta"] == pytest.approx(0.7, abs=0.08)
    assert weights["beta"] == pytest.approx(0.3, abs=0.08)
    assert table["weight"].min() >= 0.01
    assert (table["low"] <= table["weight"]).all() and (table["weight"] <= table["high"]).all()
    plain = run.baselines["equal_weights"]["validation_perplexity"]
    assert run.metrics["validation_perplexity"] < 0.95 * plain
    assert isinstance(run.module(), transformers.GPT2LMHeadModel)
    printed = capsys.readouterr()
    assert "picture.png" in printed.err and "beats" in printed.out


def test_sources_that_cannot_be_told_apart_share_the_weight():
    lines = [{"text": text_of(0, 3000, k), "site": f"s{k}"} for k in range(3)]
    write_lines("same.jsonl", lines)
    Path("target.txt").write_text(text_of(0, 1000, 9))
    run = weigh("same.jsonl", "target.txt", {"problem.final_steps": 1}, group="site")
    np.testing.assert_allclose(run.table("weights")["weight"], 1 / 3, atol=0.17)


def test_an_extended_run_has_the_bits_of_a_longer_one():
    keys = {"problem.final_steps": 2, "run.baselines": False}
    weigh(settings=keys, steps=5, out="run")
    extended = weigh(settings=keys, steps=20, out="run", resume=True)
    assert np.array_equal(extended.x, weigh(settings=keys, steps=20).x)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "a"}\n{oops\n', "bad.jsonl:2 is not JSON"),
        ('{"body": "a"}\n', 'key "text"'),
        ("", "has 0 tokens"),
    ],
)
def test_a_bad_source_is_named(content, message):
    Path("sources/bad.jsonl").write_text(content)
    with pytest.raises(nestgrad.InputError, match=message):
        weigh()


def test_one_source_and_too_long_rows_are_refused():
    with pytest.raises(nestgrad.InputError, match="is one source"):
        weigh("sources/gamma.jsonl")
    with pytest.raises(nestgrad.InputError, match="takes 32 tokens"):
        weigh(settings={"problem.context": 64})
