"""Free text by n-grams, and tables of images, in the program that has no encoder."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sentences import TOPICS, make_sentences
from support import nestgrad

QUICK = ["--set", "problem.warm_start=30", "--set", "problem.refit=10", "--steps", "2"]


def clean(path, *more, out="run", **options):
    return nestgrad("run", "hyperclean", "--train", path, "--out", out, *more, **options)


def scores_of(out):
    return pd.read_csv(f"{out}/suspects.csv").sort_values("row")["score"].to_numpy()


def test_wrong_labels_are_found_in_text_and_shown_with_their_neighbours():
    table = make_sentences(900)
    truth = table["label"].copy()
    table.loc[:89, "label"] = np.roll(list(TOPICS), 1)[[list(TOPICS).index(x) for x in truth[:90]]]
    table.loc[0, "text"] += " <b>bold</b>"
    table.loc[899] = table.loc[0, "text"].upper(), truth[0]
    table.to_csv("rows.csv", index=False)
    clean("rows.csv", ranks=2)

    assert (pd.read_csv("run/suspects.csv")["row"][:90] < 90).mean() > 0.95
    cleaned = pd.read_csv("run/cleaned.csv")
    assert cleaned["text"].equals(table["text"]) and (cleaned["label"] != truth)[:899].sum() < 15
    report = Path("run/report.html").read_text()
    first = int(pd.read_csv("run/suspects.csv")["row"][0])
    assert table["text"][first].split(" <")[0] in report and "<b>bold" not in report
    for part in ("nearest rows that look right", "The most confused classes", "0, 899"):
        assert part in report

    new = make_sentences(60, seed=1)
    new[["text"]].to_csv("new.csv", index=False)
    nestgrad("predict", "run", "new.csv", "--out", "found.csv")
    assert (pd.read_csv("found.csv")["prediction"] == new["label"]).mean() > 0.95
    Path("lines.txt").write_text("\n".join(new["text"][:3].str.replace(" ", ", ", n=1)))
    nestgrad("predict", "run", "lines.txt", "--out", "few.csv")
    assert pd.read_csv("few.csv").equals(pd.read_csv("found.csv")[:3])


def test_every_way_to_save_labelled_text_gives_the_same_scores():
    table = make_sentences(200)
    table.loc[3, "text"] = '"Great" it is, they said: ' + table["text"][3]
    table.loc[5, "text"] = '"unclosed, ' + table["text"][5]
    table.to_csv("rows.csv", index=False)
    table[["label", "text"]].to_json("rows.jsonl", orient="records", lines=True)
    table[["label", "text"]].to_csv("quoted.tsv", sep="\t", index=False)
    Path("rows.tsv").write_text("".join(f"{y}\t{x}\n" for x, y in table.to_numpy()))
    clean("rows.csv", *QUICK)
    for name in ("rows.jsonl", "rows.tsv", "quoted.tsv"):
        clean(name, *QUICK, out=f"run-{name}")
        assert np.array_equal(scores_of(f"run-{name}"), scores_of("run")), name


@pytest.mark.parametrize(
    "words",
    [
        (
            ["银行", "账户", "转账", "利息"],
            ["天气", "下雨", "晴天", "温度"],
            ["我们", "今天", "这个", "问题"],
            "",
        ),
        (["ПЛАТЁЖ", "карта", "счёт"], ["Погода", "дождь", "солнце"], ["это", "мой", "вопрос"], " "),
    ],
    ids=["Chinese", "Russian"],
)
def test_text_may_be_in_any_script(words):
    random = np.random.default_rng(0)
    *topics, common, space = words
    texts = [
        space.join(
            random.permutation([*random.choice(topics[k % 2], 2), *random.choice(common, 4)])
        )
        for k in range(300)
    ]
    table = pd.DataFrame({"text": texts, "label": np.arange(300) % 2})
    table[:200].to_csv("rows.csv", index=False)
    table[200:].assign(text=table["text"][200:].str.lower()).to_csv("test.csv", index=False)
    nestgrad(
        "run",
        "auc",
        "--train",
        "rows.csv",
        "--test",
        "test.csv",
        "--out",
        "run",
        "--set",
        "problem.positive=1",
    )
    assert json.loads(Path("run/summary.json").read_text())["metrics"]["test_auc"] > 0.99


def test_text_is_used_beside_other_columns_unless_it_says_nothing():
    random = np.random.default_rng(0)
    table = make_sentences(1200)
    is_first = table.pop("label") == next(iter(TOPICS))
    table = table.assign(a=random.normal(size=1200), b=random.normal(size=1200))
    table.assign(label=(is_first & (table["a"] > 0)).astype(int)).to_csv("both.csv", index=False)
    table.assign(label=(table["a"] * table["b"] > 0.2).astype(int)).to_csv(
        "numbers.csv", index=False
    )
    for name, is_left_out in (("both", False), ("numbers", True)):
        done = nestgrad("run", "auc", "--train", f"{name}.csv", "--out", name, "--steps", "5")
        assert ("left the text out" in done.stderr) == is_left_out
        assert json.loads(Path(name, "summary.json").read_text())["metrics"]["test_auc"] > 0.97


def test_a_resumed_run_of_text_has_the_same_bits_and_refuses_other_text():
    table = make_sentences(300)
    table.to_csv("rows.csv", index=False)
    clean("rows.csv", *QUICK[:4], "--steps", "8", out="whole")
    clean("rows.csv", *QUICK[:4], "--steps", "4")
    clean("rows.csv", "--resume", "--steps", "8")
    assert np.array_equal(scores_of("run"), scores_of("whole"))
    table.loc[7, "text"] += " more"
    table.to_csv("rows.csv", index=False)
    assert "other data" in clean("rows.csv", "--resume", status=2).stderr


def test_an_encoder_is_refused_with_the_command_that_installs_it():
    make_sentences(50).to_csv("rows.csv", index=False)
    assert "nestgrad[torch]" in clean("rows.csv", "--encoder", "hf:some/name", status=2).stderr


def write_images(extensions):
    random = np.random.default_rng(0)
    Path("set/pictures").mkdir(parents=True, exist_ok=True)
    rows = []
    for k in range(60):
        pixels = random.integers(0, 100, (6, 7, 3), dtype=np.uint8)
        pixels[..., k % 2] += 150
        name = f"pictures/{k}.{extensions[k % len(extensions)]}"
        Image.fromarray(pixels).save(Path("set", name), lossless=True)
        rows.append(("ab"[k % 2], name))
    with open("set/labels.csv", "w") as file:
        csv.writer(file).writerows([("label", "image"), *rows])


def test_a_table_may_name_images_in_any_lossless_format():
    write_images(["png"])
    clean("set/labels.csv", *QUICK, out="png")
    write_images(["bmp", "tiff", "webp"])
    clean("set/labels.csv", *QUICK)
    assert np.array_equal(scores_of("run"), scores_of("png"))
    assert list(pd.read_csv("run/cleaned.csv")) == ["label", "image"]
    nestgrad("predict", "run", "set/pictures/1.tiff", "--out", "found.csv")
    assert pd.read_csv("found.csv")["prediction"].tolist() == ["b"]


def test_a_missing_or_damaged_image_of_a_table_is_named_or_skipped():
    write_images(["webp"])
    Path("set/pictures/4.webp").unlink()
    damaged = Path("set/pictures/9.webp")
    damaged.write_bytes(damaged.read_bytes()[:40])
    assert "labels.csv:6: cannot read" in clean("set/labels.csv", status=2).stderr
    clean("set/labels.csv", *QUICK, "--set", "data.bad_rows=skip")
    assert pd.read_csv("run/skipped.csv")["row"].tolist() == [4, 9]
    assert set(pd.read_csv("run/suspects.csv")["row"]) == set(range(60)) - {4, 9}


def test_the_first_rules_skip_the_formats_that_they_did_not_read():
    for k, extension in enumerate(["png", "png", "bmp"] * 20):
        Path(f"folder/{k % 2}").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), (k, 200 * (k % 2), 0)).save(f"folder/{k % 2}/{k}.{extension}")
    for rules, rows in ((1, 40), (2, 60)):
        clean("folder", *QUICK, "--set", f"data.rules={rules}", out=f"run{rules}")
        assert len(scores_of(f"run{rules}")) == rows


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_labels_that_the_text_does_not_explain_are_left_alone(seed):
    table = make_sentences(400, seed)
    coins = np.random.default_rng(100 + seed).choice(list("abcd"), 400)
    split = np.where((table["label"] == "food") & (coins < "c"), "meals", table["label"])
    for name, labels in (("random", coins), ("split", split)):
        table.assign(label=labels).to_csv("rows.csv", index=False)
        done = clean("rows.csv", out=name)
        assert ("too weak" in done.stdout) == (name == "random")
        assert (pd.read_csv(f"{name}/cleaned.csv")["label"] != labels).mean() <= 0.01
