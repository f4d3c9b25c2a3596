"""The check command, the help, the reference of keys, and shell completion."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import (
    PROGRAM,
    ROOT,
    mentions,
    nestgrad,
    refusal,
    the_line,
    write_table,
)


def test_check_passes_every_problem_and_writes_nothing(any_problem):
    before = set(Path().iterdir())
    text = nestgrad("check", *any_problem, ranks=2).stdout
    lines = text.splitlines()
    assert the_line(lines, "Time:", "2 ranks") and the_line(lines, "Memory:")
    assert the_line(lines, "Derivatives:", "agree") and the_line(lines, "No", "mistake")
    assert set(Path().iterdir()) == before


def test_check_describes_columns_and_finds_mistakes():
    random = np.random.default_rng(0)
    header = ["id", "size", "town", "same", "leak", "gaps", "label"]
    rows = [
        [
            i,
            round(random.normal(50, 5), 2),
            "ab"[i % 3 // 2],
            7,
            i % 2 + 0.1 * (i % 5),
            "" if i % 4 else i,
            i % 2,
        ]
        for i in range(200)
    ]
    write_table("a.csv", header, rows)
    write_table("b.csv", header, rows[:20] + [[0, 1000 * row[1], *row[2:]] for row in rows[:80]])
    text = nestgrad("check", "auc", "--train", "a.csv", "--test", "b.csv").stdout
    sizes = [row[1] for row in rows]
    lines = text.replace(f"{Path.cwd()}/", "").splitlines()
    for terms in (
        ["'id'", "left out"],
        ["'size'", min(sizes), max(sizes)],
        ["'town'", "'a'", "'b'"],
        ["'gaps'", 150],
        ["'0' (100)", "'1' (100)"],
        ["b.csv", 20, 100, "training"],
    ):
        assert any(mentions(line, *terms) for line in lines), (terms, text)
    # Each mistake is laid to its own column, and to no other.
    mistakes = {"label away": "leak", "change": "same", "mostly": "gaps", "units": "size"}
    for term, name in mistakes.items():
        assert re.findall(r"'(\w+)'", the_line(lines, term)) == [name]
    assert "solver.batch" in refusal("check", "auc", "--train", "a.csv", "--set=solver.bacth=3")


def test_each_commands_help_has_an_example_of_it():
    commands = re.findall(
        r"^  (\w+) {2,}", nestgrad("--help").stdout.split("Subcommands:")[1], re.M
    )
    assert {"run", "check", "report", "completion"} <= set(commands)
    for name in commands:
        assert f"nestgrad {name}" in nestgrad(name, "--help").stdout.split("Examples:")[1]


def test_the_reference_of_keys_is_up_to_date():
    """`nestgrad keys > docs/reference/keys.md` brings it up to date."""
    assert nestgrad("keys").stdout == (ROOT / "docs/reference/keys.md").read_text()


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", ["report"]),
        ("run hyper", ["hyperclean", "hyperrep", "hyper file.toml"]),
        ("run auc --res", ["--resume", "--restart"]),
        ("check auc --model l", ["linear", "lenet"]),
        ("run auc --set cluster.t", ["cluster.timeout="]),
    ],
)
def test_completion_offers_what_fits(typed, offered):
    Path("hyper file.toml").touch()
    script = f"""source <("$0" completion); COMP_WORDS=(nestgrad {typed})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _nestgrad; printf '%s\\n' "${{COMPREPLY[@]}}" """
    assert (
        subprocess.check_output(["bash", "-c", script, PROGRAM], text=True).splitlines() == offered
    )
