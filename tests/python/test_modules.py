"""PyTorch modules as the models of the built-in problems."""

import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scripting import PATHS, python, start
from support import ENVIRONMENT, ROOT

import nestgrad

torch = pytest.importorskip("torch")
from torch import nn  # noqa: E402
from torch_cases import (  # noqa: E402
    PROBLEMS,
    QUICK,
    Awkward,
    Jittered,
    blobs,
    mlp,
    problem_case,
    seeded,
)

CASES = Path(__file__).with_name("torch_cases.py")


def clean(train, model, settings=None, **more):
    keys = QUICK | (settings or {})
    return nestgrad.run("hyperclean", train, model=model, settings=keys, verbose=False, **more)


def command(*words, status=0):
    done = subprocess.run(
        [sys.executable, "-m", "nestgrad", *map(str, words)],
        env=ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(PATHS)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_copy_of_mlp_follows_the_built_in_model(ranks):
    python(
        """
        import numpy as np, torch, nestgrad
        from torch_cases import blobs, mlp
        keys = {"data.scaling": "none", "data.holdout": 0, "run.baselines": False,
                "problem.warm_start": 0, "problem.refit": 0, "problem.l2": 1e-3,
                "solver.batch": 64, "solver.alpha": 20, "solver.beta": 0.05, "solver.lambda": 0.05,
                "solver.output": "last", "model.hidden": [32]}
        def run(model, steps, **more):
            return nestgrad.run("hyperclean", blobs(), blobs(90, seed=1), model=model, steps=steps,
                                settings=keys | more, verbose=False)
        copy = mlp()
        first = run("mlp", 1, **{"solver.beta": 1e-30}).y
        torch.nn.utils.vector_to_parameters(torch.from_numpy(first), copy.parameters())
        ours, theirs = run("mlp", 30), run(copy, 30)
        assert np.abs(ours.y - first).max() > 0.05 and np.abs(ours.x).max() > 0.05
        np.testing.assert_allclose(theirs.y, ours.y, atol=1e-5)
        np.testing.assert_allclose(theirs.x, ours.x, atol=2e-4)
        """,
        ranks=ranks,
    )


@pytest.mark.parametrize("problem", PROBLEMS)
def test_every_problem_trains_an_awkward_module_and_gives_it_back(problem):
    arguments, outputs = problem_case(problem)
    module = seeded(Awkward, (8,), outputs)
    before = {name: value.clone() for name, value in module.state_dict().items()}
    run = nestgrad.run(**arguments, model=module, steps=20, verbose=False)
    trained = run.module()

    assert all(torch.equal(value, module.state_dict()[name]) for name, value in before.items())
    assert torch.equal(trained.frozen.weight, module.frozen.weight)
    assert trained.second.weight is trained.first.weight
    assert not torch.equal(trained.first.weight, module.first.weight)
    if problem.startswith("maml"):
        return
    features = arguments["train"][0]
    with torch.no_grad():
        logits = trained(torch.from_numpy(features))
    if outputs == 1:
        assert (
            np.corrcoef(logits[:, 0].argsort().argsort(), run.scores(features).argsort().argsort())[
                0, 1
            ]
            > 0.999
        )
    else:
        np.testing.assert_allclose(run.predict_proba(features), logits.softmax(1), atol=1e-3)


def test_the_defaults_find_wrong_labels():
    features, labels = blobs(3000)
    noisy = np.where(np.arange(3000) % 10 == 0, (labels + 1) % 3, labels)
    run = nestgrad.run("hyperclean", (features, noisy), model=seeded(mlp), verbose=False)
    assert np.mean(run.table("suspects")["row"][:300] % 10 == 0) > 0.9
    assert (
        pickle.loads(pickle.dumps(run)).predict(features).tolist() == run.predict(features).tolist()
    )


def test_both_sides_of_a_difference_get_the_same_dropout():
    """With different masks, the estimate of Hv would be of the size 1 / delta."""
    dropping = seeded(
        lambda: nn.Sequential(nn.Linear(8, 32), nn.Tanh(), nn.Dropout(0.5), nn.Linear(32, 3))
    )
    runs = [clean(blobs(), dropping, {"solver.delta": delta}, steps=10) for delta in (1e-2, 1e-3)]
    assert np.abs(runs[0].x).max() > 1e-3
    np.testing.assert_allclose(runs[0].x, runs[1].x, atol=0.02 * np.abs(runs[0].x).max())


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(20, 8), nn.LazyLinear(2)

    def forward(self, input_ids, attention_mask):
        mask = attention_mask[..., None]
        return {"logits": self.head((self.words(input_ids) * mask).sum(1) / mask.sum(1))}


class Sentences:
    def __len__(self):
        return 400

    def __getitem__(self, row):
        ids = np.random.default_rng(row).integers(0, 10, 3 + row % 5) + 10 * (row % 2)
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), "label": "ab"[row % 2]}


def test_items_may_be_dicts_of_sequences():
    run = clean(Sentences(), seeded(Tokens), {"problem.refit": 300, "sgd.rate": 0.02}, steps=5)
    assert run.predict(Sentences()).tolist() == ["a", "b"] * 200


def test_workers_load_ahead_and_change_no_bit(tmp_path):
    class Traced(Jittered):
        def __getitem__(self, row):
            with open(tmp_path / str(os.getpid()), "a") as trace:
                trace.write(".")
            return super().__getitem__(row)

    state = torch.get_rng_state()
    module = Awkward()
    torch.set_rng_state(state)
    alone = clean(Jittered(*blobs()), module, steps=20, workers=0)
    helped = clean(Traced(*blobs()), module, steps=20, workers=2)
    assert torch.equal(torch.get_rng_state(), state)
    assert np.array_equal(alone.y, helped.y)
    loads = {int(file.name): file.stat().st_size for file in tmp_path.iterdir()}
    assert len(loads) == 3 and loads[os.getpid()] < 0.25 * sum(loads.values())


def test_a_data_set_larger_than_memory_is_read_lazily():
    class Huge:
        """A million rows of 400 KB."""

        targets = np.arange(1_000_000) % 2
        loads = 0

        def __len__(self):
            return len(self.targets)

        def __getitem__(self, row):
            Huge.loads += 1
            return np.full(100_000, row % 2, np.float32), row % 2

    class Few(Huge):
        targets = np.arange(40) % 2

    module = seeded(
        lambda: nn.Sequential(
            nn.Unflatten(1, (1, -1)), nn.AdaptiveAvgPool1d(4), nn.Flatten(), mlp((4,), 2)
        )
    )
    keys = {"solver.batch": 8, "run.baselines": False, "data.holdout": 0, "solver.alpha": 0.05}
    run = nestgrad.run(
        "hyperrep", Huge(), Few(), model=module, steps=60, settings=keys, workers=0, verbose=False
    )
    assert run.metrics["validation_accuracy"] == 1 and Huge.loads < 3000


def test_a_frame_is_scaled_and_inputs_gives_what_the_module_takes():
    features, labels = blobs()
    frame = pd.DataFrame(features * 100 + 7).add_prefix("x").assign(label=labels)
    run = clean(frame, f"torch:{CASES}:mlp", steps=5)
    with torch.no_grad():
        chances = run.module()(run.inputs(frame)).softmax(1)
    np.testing.assert_allclose(run.predict_proba(frame), chances, atol=1e-5)
    with pytest.raises(nestgrad.InputError, match="no PyTorch module"):
        clean(frame, "linear", steps=5).module()


def test_a_built_in_model_takes_a_dataset():
    features, labels = blobs()
    dataset = torch.utils.data.TensorDataset(torch.from_numpy(features), torch.from_numpy(labels))
    assert np.array_equal(
        clean(dataset, "linear", steps=5).y, clean((features, labels), "linear", steps=5).y
    )


RESUMED = """
    import sys, numpy as np, nestgrad
    from torch_cases import Awkward, Jittered, blobs, seeded
    keys = {"problem.warm_start": 30, "problem.refit": 30, "checkpoint.every_steps": 10,
            "model.pass_rows": 16}
    nestgrad.run("hyperclean", Jittered(*blobs()), model=seeded(Awkward), steps=60, settings=keys,
                 out=sys.argv[1], resume=True, workers=1, verbose=False)
"""


def test_a_killed_run_resumes_with_the_same_bits_and_within_rounding_on_two_ranks():
    python(RESUMED, "whole")
    process = start(RESUMED, "killed")
    while (
        not Path("killed/metrics.csv").exists()
        or not Path("killed/checkpoint.previous.h5").exists()
    ):
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    process.communicate(
        timeout=30
    )  # The workers hold the pipe, so this shows that they have ended.
    assert not Path("killed/result.h5").exists()
    subprocess.run(["cp", "-r", "killed", "moved"], check=True)
    python(RESUMED, "killed")
    python(RESUMED, "moved", ranks=2)

    whole, killed, moved = (nestgrad.load(name) for name in ("whole", "killed", "moved"))
    assert np.array_equal(whole.x, killed.x) and np.array_equal(whole.y, killed.y)
    np.testing.assert_allclose(moved.x, whole.x, atol=1e-2 * np.abs(whole.x).max())
    rows = blobs()[0]
    chances = [
        nestgrad.load(name, model=seeded(Awkward)).predict_proba(rows)
        for name in ("whole", "moved")
    ]
    np.testing.assert_allclose(*chances, atol=1e-3)
    with pytest.raises(nestgrad.InputError, match="pass it again"):
        whole.predict(rows)
    with pytest.raises(nestgrad.InputError, match="frozen values"):
        nestgrad.load("whole", model=seeded(Awkward, seed=1)).module()


def test_an_exception_on_one_rank_ends_all_and_unseeded_ranks_share_their_weights():
    output = python(
        """
        import os, nestgrad
        from torch_cases import Awkward, blobs
        class Failing(Awkward):
            calls = 0
            def forward(self, x):
                Failing.calls += 1
                if Failing.calls == 200 and os.environ["OMPI_COMM_WORLD_RANK"] == "1":
                    raise KeyError("on purpose")
                return super().forward(x)
        nestgrad.run("hyperclean", blobs(), model=Failing(), out="run",
                     settings={"checkpoint.every_steps": 10, "model.pass_rows": 16})
        """,
        ranks=2,
        status=1,
    )
    assert 'raise KeyError("on purpose")' in output and "rank 1" in output
    assert Path("run/checkpoint.h5").exists()


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (lambda: mlp((8,), 5), {}, "not a logit for each of the 3 classes"),
        (lambda: nn.Sequential(mlp(), nn.Softmax(1)), {}, "remove its softmax"),
        (lambda: mlp().requires_grad_(False), {}, "no trainable parameters"),
        (mlp, {"model.device": "cuda:99"}, "PyTorch sees"),
        (mlp, {"model.device": "gpu"}, "must be auto, cpu"),
        (lambda: "torch:absent.py:make", {}, "No such file"),
        (lambda: "torch:absent:make", {}, "no module 'absent'"),
        (lambda: f"torch:{CASES}:absent", {}, "no function 'absent'"),
        (lambda: "mlp", {"model.device": "cuda"}, "needs a PyTorch model"),
    ],
)
def test_a_model_that_cannot_work_is_refused(model, settings, message):
    with pytest.raises(nestgrad.InputError, match=message):
        clean(blobs(), model(), settings, steps=2)


def test_missing_features_are_refused():
    features, labels = blobs()
    features[::7, 2] = np.nan
    with pytest.raises(nestgrad.InputError, match="NaN"):
        clean((features, labels), mlp(), steps=2)


def write_pictures():
    random = np.random.default_rng(0)
    labels = np.arange(96) % 2
    images = random.integers(0, 100, (96, 8, 10, 3), dtype=np.uint8)
    images[labels == 1, :, :, 0] += 150
    np.savez("pictures.npz", features=images, labels=labels)
    return labels


def test_the_command_runs_a_function_of_a_file_and_predicts_from_another_folder(monkeypatch):
    labels = write_pictures()
    Path("net.py").write_text("from torch_cases import convnet\n")
    arguments = ["run", "hyperclean", "--train", "pictures.npz", "--model", "torch:net.py:convnet"]
    command(
        *arguments,
        "--set",
        "problem.warm_start=40",
        "--set",
        "problem.refit=5",
        "--steps",
        5,
        "--out",
        "run",
    )
    native = subprocess.run(
        [ROOT / "build/bin/nestgrad", *arguments], capture_output=True, text=True
    )
    assert native.returncode == 2 and 'pip install "nestgrad[torch]"' in native.stderr
    os.mkdir("elsewhere")
    monkeypatch.chdir("elsewhere")
    command("predict", "../run", "../pictures.npz", "--out", "found.csv")
    assert pd.read_csv("found.csv")["prediction"].tolist() == labels.tolist()


@pytest.mark.parametrize("family", ["timm", "hf"])
def test_a_network_of_a_library_is_trained_from_a_folder(family):
    if family == "timm":
        timm = pytest.importorskip("timm")
        Path("net").mkdir()
        timm.models._hub.save_for_hf(
            timm.create_model("test_resnet"), "net", safe_serialization=True
        )
    else:
        transformers = pytest.importorskip("transformers")
        sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
        config = transformers.ViTConfig(image_size=16, patch_size=8, num_hidden_layers=1, **sizes)
        transformers.ViTForImageClassification(config).save_pretrained("net")
    labels = write_pictures()
    run = clean("pictures.npz", f"{family}:net", {"sgd.batch": 16, "solver.batch": 16}, steps=2)
    assert run.predict("pictures.npz").tolist() == labels.tolist()
    outputs = run.module()(run.inputs("pictures.npz"))
    assert getattr(outputs, "logits", outputs).argmax(1).tolist() == labels.tolist()


def test_the_guide_runs():
    guide = (ROOT / "docs/guides/pytorch.md").read_text()
    python(guide.split("```python")[1].split("```")[0])
    assert Path("run1/suspects.csv").exists()


def test_a_deep_module_ranks_a_rare_class():
    features, labels = blobs(1000, classes=34)
    torch.manual_seed(0)
    hidden = [layer for _ in range(3) for layer in (nn.Linear(32, 32), nn.ReLU())]
    module = seeded(lambda: nn.Sequential(nn.Linear(8, 32), nn.ReLU(), *hidden, nn.Linear(32, 1)))
    run = nestgrad.run("auc", (features, labels == 0), model=module, steps=20, verbose=False)
    assert run.metrics["test_auc"] > 0.9


class Wrapping(nn.Module):
    def __init__(self, finish):
        super().__init__()
        self.inner, self.finish = mlp((8,), 2), finish

    def forward(self, x):
        return self.finish(self.inner(x))


def test_the_rows_of_the_output_are_those_of_the_input():
    features, labels = blobs(classes=2)
    run = clean((features, labels), seeded(Wrapping, torch.squeeze), steps=2)
    singly = [run.predict(features[row : row + 1])[0] for row in range(6)]
    assert singly == run.predict(features[:6]).tolist()
    with pytest.raises(nestgrad.InputError, match="an output of the shape"):
        clean((features, labels), Wrapping(lambda x: x.view(-1, 1)), steps=2)
    with pytest.raises(nestgrad.InputError, match="returns probabilities"):
        clean((features, labels), Wrapping(lambda x: x.sigmoid()[:, 0]), steps=2)


def test_workers_do_not_share_the_position_in_a_file():
    features, labels = blobs()
    features.tofile("rows")

    class Seeking:
        file = open("rows", "rb", buffering=0)

        def __len__(self):
            return len(labels)

        def __getitem__(self, row):
            self.file.seek(32 * row)
            time.sleep(1e-4)
            return np.frombuffer(self.file.read(32), np.float32), labels[row]

    module = seeded(mlp)
    read, given = (
        clean(Seeking(), module, steps=2, workers=3),
        clean((features, labels), module, steps=2),
    )
    Seeking.file.close()
    assert np.array_equal(read.y, given.y)


def test_a_module_may_be_recurrent_and_reassign_its_weights():
    class Recurrent(nn.Module):
        def __init__(self, reassigns):
            super().__init__()
            self.cell, self.head = nn.GRU(2, 8, 2, batch_first=True, dropout=0.3), nn.Linear(8, 3)
            self.reassigns = reassigns

        def forward(self, other=None, **rest):
            if self.reassigns:
                self.head.weight.data = self.head.weight.data.clone()
            return self.head(self.cell(rest["steps"].view(-1, 4, 2) + other[:, None])[0][:, -1])

    features, labels = blobs()
    rows = {"steps": features, "other": features[:, :2]}
    plain, reassigning = (
        clean((rows, labels), seeded(Recurrent, it), steps=5) for it in (False, True)
    )
    assert np.array_equal(plain.y, reassigning.y)
    with torch.no_grad():
        logits = plain.module()(**{name: torch.from_numpy(part) for name, part in rows.items()})
    np.testing.assert_allclose(plain.predict_proba(rows), logits.softmax(1), atol=1e-5)


def test_a_run_knows_its_modules_buffers_and_the_form_of_its_rows():
    def with_buffer(value):
        module = seeded(mlp)
        module.register_buffer("shift", torch.tensor(value))
        return module

    features, labels = blobs()
    run = clean((features, labels), with_buffer(1.0), steps=2, out="run")
    with pytest.raises(nestgrad.InputError, match="buffers"):
        nestgrad.load("run", model=with_buffer(2.0)).predict(features)
    with pytest.raises(nestgrad.InputError, match="must be arrays or a Dataset"):
        run.predict(pd.DataFrame(features))
