import pytest
from support import LINEAR, ROOT, blobs, write_csv


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def hyperclean():
    """The arguments for cleaning three classes, of which every tenth label is wrong."""
    features, labels = blobs(600, seed=1)
    labels[::10] = (labels[::10] + 1) % 3
    write_csv("noisy.csv", features, labels)
    write_csv("trusted.csv", *blobs(150, seed=2))
    write_csv("test.csv", *blobs(300, seed=3))
    return [
        "hyperclean",
        "--train",
        "noisy.csv",
        "--validation",
        "trusted.csv",
        LINEAR,
        "--test",
        "test.csv",
    ]


@pytest.fixture
def auc():
    """The arguments for ranking the class 'dog', which is a twentieth of the rows."""
    for name, seed in (("rare.csv", 4), ("rare-test.csv", 5)):
        write_csv(name, *blobs(1000, seed=seed, shares=(0.95, 0.05)))
    return ["auc", "--train", "rare.csv", LINEAR, "--test", "rare-test.csv"]


@pytest.fixture(params=["hyperclean", "auc"])
def problem(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["hyperclean", "auc", "maml", "mixture", "portfolio", "discrepancy"])
def any_problem(request):
    """The arguments for each problem but hyperrep, with short phases around the solver."""
    if request.param in ("hyperclean", "auc"):
        arguments = request.getfixturevalue(request.param)
    else:
        arguments = [ROOT / f"configs/{request.param}.toml"]
    phase = {
        "hyperclean": "refit",
        "auc": "warm_start",
        "mixture": "final_steps",
        "portfolio": "lowest_risk_steps",
    }.get(request.param)
    shortened = [f"--set=problem.{phase}=200"] if phase else []
    if request.param == "discrepancy":
        # On this example the screen alone suffices, and the answer would not depend on the solver.
        shortened = ["--set=problem.screen=false"]
    return [*arguments, "--set=run.metrics_every=100", *shortened]
