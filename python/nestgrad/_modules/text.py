"""Folders and files of text as rows of tokens, for a language model."""

from __future__ import annotations

import bz2
import glob
import gzip
import json
import lzma
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from .._errors import InputError
from .rows import ArrayRows

Tokenize = Callable[[list[str]], list[list[int]]]
OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Text is sampled in passages of this many characters, which are about a quarter as many tokens.
PASSAGE = 8192


@dataclass(frozen=True)
class TextOptions:
    """The keys problem.context, problem.most_tokens, data.group and data.encoding."""

    context: int
    most_tokens: int
    group: str
    encoding: str
    # The path of each source by its name, if the user gave a list.
    listed: dict[str, str] = field(default_factory=dict)


@dataclass
class Reservoir:
    """Keeps a uniform sample of passages, of about `most_characters` in all."""

    most_characters: int
    seen_characters: int = 0
    _seen: int = 0
    _passages: list[tuple[int, str]] = field(default_factory=list)
    _random: random.Random = field(default_factory=lambda: random.Random(0))

    def add(self, passage: str) -> None:
        if self.seen_characters < self.most_characters:
            self._passages.append((self._seen, passage))
        elif (place := self._random.randrange(self._seen + 1)) < len(self._passages):
            self._passages[place] = (self._seen, passage)
        self._seen += 1
        self.seen_characters += len(passage)

    def passages(self) -> list[str]:
        return [passage for _, passage in sorted(self._passages)]


def files_in(path: Path) -> list[Path]:
    found = [path] if not path.is_dir() else sorted(path.rglob("*"))
    visible = (f for f in found if not any(p.startswith(".") for p in f.relative_to(path).parts))
    return [file for file in visible if not file.is_dir()]


def entries_of(pattern: str) -> list[Path]:
    """Return the files and folders that are sources: those in a folder, or those of a pattern."""
    path = Path(pattern)
    if path.is_dir():
        return sorted(entry for entry in path.iterdir() if not entry.name.startswith("."))
    entries = [path] if path.exists() else sorted(map(Path, glob.glob(pattern)))
    if not entries:
        raise InputError(f"cannot read {pattern}: No such file or directory")
    return entries


def plain_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix in OPENERS else path


def sources_in(path: str, options: TextOptions) -> list[tuple[str, Path]]:
    """Return the name and the file or folder of each source."""
    if options.listed:
        return [(name, entry) for name, own in options.listed.items() for entry in entries_of(own)]
    return [(e.name if e.is_dir() else plain_name(e).stem, e) for e in entries_of(path)]


def records_in(file: TextIO, path: Path, group: str) -> Iterator[tuple[str | None, str]]:
    """Yield the group, if there is one, and the text of each line of a JSONL file."""
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except ValueError as error:
            raise InputError(f"{path}:{number} is not JSON: {error}") from None
        if not isinstance(record, dict) or not isinstance(record.get("text"), str):
            raise InputError(f'{path}:{number} has no string under the key "text"')
        if group and record.get(group) is None:
            raise InputError(f"{path}:{number} has no {group!r}, which data.group names")
        yield str(record[group]) if group else None, record["text"]


def passages_in(path: Path, options: TextOptions, group: str) -> Iterator[tuple[str | None, str]]:
    encoding = options.encoding or "utf-8-sig"
    try:
        with OPENERS.get(path.suffix, open)(
            path, "rt", encoding=encoding, errors="replace"
        ) as file:
            if plain_name(path).suffix in (".jsonl", ".ndjson", ".json"):
                for name, text in records_in(file, path, group):
                    yield from ((name, text[k : k + PASSAGE]) for k in range(0, len(text), PASSAGE))
            else:
                yield from ((None, text) for text in iter(lambda: file.read(PASSAGE), ""))
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def is_garbled(passage: str) -> bool:
    return "\0" in passage or passage.count("\ufffd") > len(passage) / 100 + 1


class TextRows(ArrayRows):
    """Rows of `context` tokens each. With `has_sources`, each row's group is its source."""

    is_text = True

    def __init__(
        self, path: str, has_sources: bool, options: TextOptions, tokenize: Tokenize
    ) -> None:
        notices: list[str] = []
        samples = self._sample(path, has_sources, options, notices)
        if has_sources and len(samples) < 2:
            raise InputError(
                f"{path} is one source of text; give a folder with a file or a folder for each "
                "source, or name a JSONL file's key for the source with --group"
            )
        blocks = {}
        for name, sample in samples.items():
            where = f"the source {name!r} of {path}" if has_sources else path
            passages = sample.passages()
            tokens = np.concatenate([[], *tokenize(passages)] if passages else [[]]).astype(
                np.int32
            )
            rows = len(tokens) // options.context
            if rows == 0:
                raise InputError(
                    f"{where} has {len(tokens)} tokens of text, and a row needs "
                    f"{options.context} (problem.context)"
                )
            blocks[name] = tokens[: rows * options.context].reshape(rows, options.context)
            if (share := sum(map(len, passages)) / sample.seen_characters) < 0.99:
                notices.append(f"{where}: sampled {share:.1%} of it (problem.most_tokens)")
        groups = np.repeat(list(blocks), [len(block) for block in blocks.values()])
        super().__init__(
            path, np.concatenate(list(blocks.values())), None, groups if has_sources else None
        )
        self.notices = notices

    @staticmethod
    def _sample(
        path: str, has_sources: bool, options: TextOptions, notices: list[str]
    ) -> dict[str, Reservoir]:
        samples: dict[str, Reservoir] = {}
        garbled: dict[Path, None] = {}
        group = options.group if has_sources else ""
        for source_name, entry in sources_in(path, options):
            own = source_name if has_sources else ""
            if not group:
                samples.setdefault(own, Reservoir(4 * options.most_tokens))
            for file in files_in(entry):
                for name, passage in passages_in(file, options, group):
                    if is_garbled(passage):
                        garbled[file] = None
                        continue
                    if (source := own if name is None else name) not in samples:
                        samples[source] = Reservoir(4 * options.most_tokens)
                    samples[source].add(passage)
        if garbled:
            notices.append(
                f"{path}: left out what is not text in {options.encoding or 'UTF-8'}, in "
                f"{len(garbled)} of the files, such as {next(iter(garbled))}; data.encoding names "
                "another encoding"
            )
        return samples
