"""report.html, as Chromium parses it."""

import base64
import io
import re
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from browser import CHROMIUM_FLAGS
from pictures import write_glyphs
from PIL import Image
from support import (
    ROOT,
    column,
    mentions,
    nestgrad,
    refusal,
    run,
    summary,
    the_line,
)


class Page(HTMLParser):
    """The elements and texts of a page after the browser has built it."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        browser = [
            shutil.which("chromium"),
            *CHROMIUM_FLAGS,
            "--dump-dom",
            Path(path).resolve().as_uri(),
        ]
        self.feed(
            subprocess.run(browser, capture_output=True, text=True, check=True, timeout=120).stdout
        )

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def all(self, tag):
        return [attributes for name, attributes in self.elements if name == tag]

    def says(self, *terms):
        return any(mentions(text, *terms) for text in self.texts)


def verdict_in(printed):
    return the_line(printed.splitlines(), "baseline", "against")


def test_every_problem_has_a_self_contained_page_with_its_figures(any_problem):
    printed = run(*any_problem, "--steps", 300).stdout
    page = Page("run/report.html")
    for name, value in summary()["metrics"].items():
        row = page.texts.index(name, page.texts.index("Figures") + 3)  # Past the problem's name.
        assert float(page.texts[row + 1]) == pytest.approx(value, 0.006)
    verdict = verdict_in(printed)
    assert verdict in page.texts and page.all("polyline")
    # Only the review form has a script.
    assert len(page.all("script")) == Path("run/review.csv").exists()
    links = [own[key] for _, own in page.elements for key in ("src", "href") if key in own]
    assert all(link.startswith("data:") for link in links)
    if Path("run/weights.csv").exists():
        names, weights = column("run/weights.csv", "name", str), column("run/weights.csv", "weight")
        start = next(i for i, text in enumerate(page.texts) if "sum to 1" in text)
        first_bar = next(text for text in page.texts[start + 1 :] if text)
        assert re.sub(r" \([\d.]+ to [\d.]+\)$", "", first_bar) == names[weights.argmax()]


def test_the_verdict_says_when_a_baseline_is_better(hyperclean):
    crippled = {"solver.beta": 1e-9, "problem.refit": 0, "model.kind": "mlp"}
    verdict = verdict_in(run(*hyperclean, "--steps", 100, keys=crippled).stdout)
    own = summary()["metrics"]["test_accuracy"]
    best = max(figures["test_accuracy"] for figures in summary()["baselines"].values())
    assert own < best and mentions(verdict, "not", f"{own:.4f}", f"{best:.4f}")
    verdict = verdict_in(run(ROOT / "configs/discrepancy.toml", out="other").stdout)
    assert not mentions(verdict, "not")


def test_the_drawn_roc_curve_has_the_reported_area(auc):
    run(*auc, "--steps", 1, keys={"problem.warm_start": 0, "model.kind": "mlp"})
    own = Page("run/report.html").all("polyline")[1]  # It is drawn over the baseline's.
    x, y = np.array([point.split(",") for point in own["points"].split()], float).T
    area = np.trapz((y - y[0]) / (y[-1] - y[0]), (x - x[0]) / (x[-1] - x[0]))
    metrics = summary()["metrics"]
    assert area == pytest.approx(metrics["test_auc"], abs=0.005) and area < 0.99
    assert metrics["test_auc_low"] < metrics["test_auc"] < metrics["test_auc_high"]


@pytest.mark.parametrize("channels", [None, 3])
def test_suspect_images_are_shown_as_they_are(channels):
    images, _ = write_glyphs("a.h5", 100, 0, channels=channels)
    run(
        "hyperclean",
        "--train",
        "a.h5",
        "--validation",
        "a.h5",
        "--steps",
        50,
        keys={"problem.noise": 0.1},
    )
    in_form, *shown = Page("run/report.html").all("img")
    assert len(shown) == 32 and in_form["src"] == shown[0]["src"]
    for picture, row in zip(shown, column("run/suspects.csv", "row", int)):
        png = base64.b64decode(picture["src"].split(",")[1], validate=True)
        assert np.array_equal(Image.open(io.BytesIO(png)), images[row])


def test_names_and_labels_are_escaped(hyperclean):
    label, name, out = "<img src=x onerror=alert(1)>", "</table><script>&amp;", "<b>'run\""
    for file in ("noisy.csv", "trusted.csv", "test.csv"):
        Path(file).write_text(Path(file).read_text().replace("cat", label).replace("f0", name))
    run(*hyperclean, "--steps", 200, out=out)
    page = Page(Path(out, "report.html"))
    assert {label, name, out} <= set(page.texts)
    assert not page.all("img") + page.all("b") and len(page.all("script")) == 1


def test_report_overlays_runs_even_if_they_have_not_finished(auc):
    run(*auc, "--steps", 200, out="a")
    run(
        *auc,
        keys={"run.time_limit": 0.3, "run.steps": 10**9, "problem.warm_start": 0},
        out="b",
        status=75,
    )
    nestgrad("report", "a", "b")
    page, alone = Page("report.html"), Page("a/report.html")
    assert page.says("a:", "finished") and page.says("b:", "stopped")
    curves = len(alone.all("svg")) - 3  # Apart from the ROC, the precision and the calibration.
    assert len(page.all("polyline")) == 2 * curves + 3

    before = Path("a/report.html").read_text()
    Path("a/report.html").unlink()
    nestgrad("report", "a")
    assert Path("a/report.html").read_text() == before
    assert "summary.json" in refusal("report", "a", ".")
    Path("b/summary.json").write_text('{"status": 3')
    assert mentions(refusal("report", "b"), "b", "summary.json", "damaged")
