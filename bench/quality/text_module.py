"""Weights five sources of text from Debian's packages, for a target that is 70% and 30% of two.

The target and the test text come from files that no source has. Without --model, the language model
is a small GPT-2 with random weights, which reads bytes.
"""

from __future__ import annotations

import argparse
import gzip
import json
import random
import tempfile
from pathlib import Path

import transformers

import nestgrad
from bench.common.debian import unpack_package
from bench.common.harness import print_header, print_row

# Each source's package, and the pattern of its files.
SOURCES = {
    "manuals": ("manpages", "**/man7/*.gz"),
    "python": ("libpython3.11-stdlib", "**/*.py"),
    "fortunes": ("fortunes", "**/games/fortunes/*"),
    "german": ("fortunes-de", "**/games/fortunes/de/*"),
    "french manuals": ("manpages-fr", "**/man*/*.gz"),
}
# The two sources of the target, for each seed in turn.
TARGETS = [("python", "german"), ("fortunes", "manuals"), ("french manuals", "python")]
PASSAGE, PASSAGES_IN_A_TARGET = 2000, 60


def passages_by_file(name: str, work: Path) -> list[list[str]]:
    package, pattern = SOURCES[name]
    if not (work / package).exists():
        unpack_package(package, work / package)
    found = []
    for file in sorted((work / package).glob(pattern)):
        if file.is_file() and not file.is_symlink() and file.suffix != ".dat":
            content = file.read_bytes()
            text = (gzip.decompress(content) if file.suffix == ".gz" else content).decode(
                errors="replace"
            )
            found.append([text[k : k + PASSAGE] for k in range(0, len(text) - PASSAGE, PASSAGE)])
    return found


def write_lines(path: Path, texts: list[str]) -> None:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def write_case(work: Path, folder: Path, seed: int) -> None:
    generator = random.Random(seed)
    (folder / "sources").mkdir()
    held_out = {}
    for name in SOURCES:
        files = passages_by_file(name, work)
        generator.shuffle(files)
        cut = len(files) // 4
        held_out[name] = [text for file in files[:cut] for text in file]
        generator.shuffle(held_out[name])
        write_lines(folder / f"sources/{name}.jsonl", [t for file in files[cut:] for t in file])
    for role in ("target", "test"):
        counts = (round(share * PASSAGES_IN_A_TARGET) for share in (0.7, 0.3))
        chosen = zip(TARGETS[seed % len(TARGETS)], counts)
        write_lines(
            folder / f"{role}.jsonl", [held_out[name].pop() for name, n in chosen for _ in range(n)]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="keeps the packages")
    parser.add_argument("--model", help="such as hf:distilbert/distilgpt2")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    arguments = parser.parse_args()
    print_header(
        "Seed", "Target, 70% and 30%", *SOURCES, "Test perplexity", "With equal weights", "s"
    )
    for seed in arguments.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_case(arguments.work, folder, seed)
            sizes = {"n_embd": 96, "n_layer": 2, "n_head": 4, "n_positions": 128, "vocab_size": 256}
            transformers.GPT2Config(**sizes).save_pretrained(folder / "small")
            run = nestgrad.run(
                "mixture",
                *(folder / name for name in ("sources", "target.jsonl", "test.jsonl")),
                model=arguments.model or f"hf:{folder / 'small'}",
                seed=seed,
                verbose=False,
            )
        table = run.table("weights")
        cells = {
            name: f"{weight:.2f} ({low:.2f} to {high:.2f})"
            for name, weight, low, high in zip(*table.values())
        }
        plain = run.baselines["equal_weights"]["test_perplexity"]
        print_row(
            seed,
            ", ".join(TARGETS[seed % len(TARGETS)]),
            *(cells[name] for name in SOURCES),
            f"{run.metrics['test_perplexity']:.2f}",
            f"{plain:.2f}",
            f"{run.summary['seconds']:.0f}",
        )


if __name__ == "__main__":
    main()
