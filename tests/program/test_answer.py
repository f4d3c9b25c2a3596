"""What a run says first, and where its notes and diagnostics go."""

import html
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest
from support import ROOT, mentions, messages, nestgrad, run, summary, the_line, write_table


def page():
    return html.unescape(Path("run/report.html").read_text())


@pytest.mark.parametrize("name", ["auc", "maml", "mixture", "portfolio", "discrepancy"])
def test_the_console_and_the_report_open_with_the_answer(name, auc):
    arguments = auc if name == "auc" else [ROOT / f"configs/{name}.toml"]
    printed = run(*arguments, "--steps", 200).stdout
    opening = [summary()[key] for key in ("answer", "verdict", "advice")]
    assert all(opening) and printed.strip().splitlines()[:3] == opening
    diagnostic = "loss_gap" if name == "mixture" else "stationarity"
    places = [page().index(text) for text in (*opening, "<table", diagnostic)]
    assert places == sorted(places)
    assert diagnostic in summary()["metrics"]
    assert diagnostic not in printed and "waiting" not in printed
    rows = page().split("<h2>Figures")[1].split("</table>")[0].splitlines()[2:]
    assert len(rows) > 2 and not any(row.endswith("<td></td>") for row in rows)


def test_verbose_explains_the_diagnostics_below_the_answer(hyperclean):
    printed = run("hyperrep", *hyperclean[1:], "--steps", 100, "--verbose").stdout
    metrics = summary()["metrics"]
    interval = binomtest(round(300 * metrics["test_accuracy"]), 300).proportion_ci(method="wilson")
    shares = [f"{share:.1%}" for share in (metrics["test_accuracy"], *interval)]
    assert mentions(printed.strip().splitlines()[0], 300, *shares)
    for name in ("v_norm", "v_residual", "v_projected_share"):
        line = the_line(printed.splitlines(), name)
        assert len(line.split()) > 6 and line.split(maxsplit=2)[2] in page()
        assert printed.index(line) > printed.index(summary()["advice"])
    assert "rank 0 on" in printed


def test_the_notes_on_the_data_reach_the_summary_and_outlast_a_resumption():
    random = np.random.default_rng(0)
    labels = np.where(random.random(300) < 0.3, "yes", "no")
    rows = [[random.normal(), 7 * (label == "yes"), label] for label in labels]
    rows[5][2] = ""
    write_table("a.csv", ["size", "refund", "churned"], rows)
    done = run("auc", "--train", "a.csv", "--steps", 20)
    given = messages(done.stderr, "note")
    assert the_line(given, "chose") and the_line(given, "a.csv", "label")
    assert set(given) <= set(summary()["notes"]) and all(note in page() for note in given)
    assert mentions(summary()["advice"], "'refund'", "gives the label away")

    again = nestgrad("run", "--resume", "--out", "run", "--steps", 40, "--set=run.threads=4096")
    assert "chose" not in again.stderr and "run.threads" in again.stderr
    assert summary()["notes"][-len(given) :] == given
