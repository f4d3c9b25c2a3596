"""The weights of mixture ignore useless sources, and say how sure they are."""

import numpy as np
import pytest
from support import (
    answer,
    column,
    nestgrad,
    run,
    summary,
    table,
    the_line,
    write_table,
)

FILES = ["mixture", "--train", "vendors.csv", "--group", "vendor", "--validation", "target.csv"]
WEIGHTS_ONLY = {"run.baselines": "false", "problem.final_steps": 1}
WIDTH = 8
NAMES = [*(f"x{i}" for i in range(WIDTH)), "label"]
RULE = np.linspace(1.5, 0.3, WIDTH)


def draw(random, rows, centre=0.0, rule=RULE):
    features = random.normal(size=(rows, WIDTH))
    features[:, -1] += centre
    return np.c_[features.round(3), features @ rule + random.logistic(size=rows) > 0]


def shuffled(random, rows):
    rows[:, -1] = random.permutation(rows[:, -1])
    return rows


def write(sources, target, test=None):
    rows = [[*row, name] for name, source in sources.items() for row in source]
    write_table("vendors.csv", [*NAMES, "vendor"], rows)
    write_table("target.csv", NAMES, target)
    if test is not None:
        write_table("test.csv", NAMES, test)


def write_one_shuffled(seed, rows=400):
    random = np.random.default_rng(seed)
    sources = {name: draw(random, rows) for name in "abc"}
    sources["junk"] = shuffled(random, draw(random, rows))
    write(sources, draw(random, 150), draw(random, 3000))


def weights(name="weight", directory="run"):
    return column(f"{directory}/weights.csv", name)


@pytest.mark.parametrize("objective", ["discriminator", "mixed", "gradients"])
def test_a_shuffled_source_gets_no_weight_whatever_the_sample(objective):
    for seed in range(4):
        write_one_shuffled(seed)
        keys = {**WEIGHTS_ONLY, "problem.objective": objective, "run.seed": seed}
        printed = run(*FILES, "--model", "linear", keys=keys, out=f"run{seed}").stdout
        assert weights(directory=f"run{seed}")[3] == 0
        assert "'junk' gets no weight" in " ".join(printed.split())


def test_alike_sources_are_weighted_by_their_sizes():
    random = np.random.default_rng(1)
    write({rows: draw(random, rows) for rows in (200, 400, 1400)}, draw(random, 150))
    run(*FILES, "--model", "linear", keys={"problem.worth": "false"})
    assert weights() == pytest.approx([0.1, 0.2, 0.7], abs=0.02)
    assert the_line(summary()["notes"], "sizes")
    assert list(summary()["baselines"]) == ["target_only", "equal_weights", "all_rows"]


@pytest.mark.parametrize("objective", ["discriminator", "mixed", "gradients"])
def test_a_batch_of_two_gives_the_weights_of_the_default(objective):
    random = np.random.default_rng(2)
    centres = {"near": 0, "far": 3, "other": -3}
    write({name: draw(random, 400, at) for name, at in centres.items()}, draw(random, 150))
    arguments, keys = (
        [*FILES, "--model", "linear"],
        {**WEIGHTS_ONLY, "problem.objective": objective},
    )
    run(*arguments, keys=keys, out="usual")
    run(*arguments, keys={**keys, "solver.batch": 2})
    # Another seed moves the adversary's weights by 0.1 too.
    tolerance = 0.1 if objective == "mixed" else 0.05
    assert weights() == pytest.approx(weights(directory="usual"), abs=tolerance)
    assert not [note for note in summary()["notes"] if "solver.batch" in note]
    run(*arguments, "--steps", 32, keys={**keys, "solver.batch": 2}, out="short")
    assert the_line(summary("short")["notes"], "solver.batch")


def test_the_intervals_hold_a_blend_and_narrow_with_more_rows():
    widths = []
    for rows in (40, 1000):
        random = np.random.default_rng(3)
        sources = {"low": draw(random, 1000, -1), "high": draw(random, 1000, 1)}
        write(sources, np.r_[draw(random, rows * 3 // 4, -1), draw(random, rows // 4, 1)])
        run(*FILES, keys={**WEIGHTS_ONLY, "problem.pooled_share": 0}, out=str(rows))
        low, high = (weights(end, str(rows))[0] for end in ("low", "high"))
        assert low < 0.75 < high
        widths.append(high - low)
    assert widths[1] < widths[0] / 2


def test_worth_is_the_accuracy_with_and_without_each_source():
    random = np.random.default_rng(4)
    sources = {"=good": draw(random, 500), "contrary": draw(random, 500, rule=-RULE)}
    write(sources, draw(random, 150), draw(random, 2000))
    run(*FILES, "--test", "test.csv", "--model", "linear", ranks=2)
    good, contrary = table("run/worth.csv")
    assert (good["name"], good["verdict"], contrary["verdict"]) == ("'=good", "helps", "harms")
    nestgrad("predict", "run", "test.csv", "--out", "scores.csv")
    right = np.mean(column("scores.csv", "prediction") == column("test.csv", "label"))
    assert float(good["accuracy_with"]) == pytest.approx(right, abs=1e-6)
    assert float(contrary["accuracy_without"]) == pytest.approx(right, abs=1e-6)
    # Without the good source only the contrary one is left, and with both they cancel.
    assert float(good["accuracy_without"]) == pytest.approx(1 - right, abs=0.02)
    assert float(contrary["accuracy_with"]) == pytest.approx(0.5, abs=0.2)


@pytest.mark.parametrize(
    ("rule", "warning"), [(-RULE, "do not rely"), (0 * RULE, "any better than random")]
)
def test_sources_that_cannot_serve_the_target_are_called_so(rule, warning):
    random = np.random.default_rng(5)
    write({name: draw(random, 300, rule=rule) for name in "ab"}, draw(random, 150))
    assert warning in " ".join(run(*FILES, keys=WEIGHTS_ONLY).stdout.split())
    assert "weights.csv" not in summary()["advice"]


def test_a_target_with_other_class_shares_gets_a_model_for_those():
    random = np.random.default_rng(6)
    rows = draw(random, 6000)
    rows = rows[(rows[:, -1] == 1) | (random.random(6000) < 0.1)]
    write({name: draw(random, 600) for name in "ab"}, rows[:150], rows[150:])
    run(*FILES, "--test", "test.csv", "--model", "linear", keys={"problem.worth": "false"}, ranks=2)
    # The best rule adds the log of the ten to one with which the classes were kept.
    best = np.mean((rows[150:, :-1] @ RULE + np.log(10) > 0) == rows[150:, -1])
    assert summary()["metrics"]["test_accuracy"] > best - 0.01
    assert summary()["baselines"]["equal_weights"]["test_accuracy"] < best - 0.05
    assert "other shares" in summary()["answer"]


def test_a_key_of_the_adversary_selects_it():
    write_one_shuffled(0, rows=100)
    short = [*FILES, "--steps", 50]
    run(*short, keys={**WEIGHTS_ONLY, "problem.objective": "mixed"}, out="named")
    run(*short, keys={**WEIGHTS_ONLY, "solver.output": "average"})
    assert answer().tobytes() == answer("named").tobytes()


def test_three_ranks_and_a_resumed_run_give_the_same_answer():
    write_one_shuffled(1)
    arguments = [*FILES, "--test", "test.csv", "--model", "tabular"]
    keys = {"problem.final_steps": 40}
    run(*arguments, "--steps", 100, keys=keys, out="unbroken")
    run(*arguments, "--steps", 30, keys=keys, ranks=2)
    run("--resume", "--steps", 100, ranks=3)
    assert answer() == pytest.approx(answer("unbroken"), abs=1e-3)
    for name in ("accuracy_with", "accuracy_without"):
        expected = column("unbroken/worth.csv", name)
        assert column("run/worth.csv", name) == pytest.approx(expected, abs=2e-3)
