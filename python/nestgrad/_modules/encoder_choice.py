"""Chooses an encoder for data.encoder = "auto", and finds an encoder's revision."""

from __future__ import annotations

import hashlib
import importlib.util
import re
from pathlib import Path

from .._errors import InputError, needs_extra

# The encoder for each kind of content, and the megabytes of its download.
DEFAULTS = {
    "English text": ("hf:sentence-transformers/all-MiniLM-L6-v2", 91),
    "text in any language": ("hf:sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 480),
    "photographs": ("hf:facebook/dinov2-base", 346),
}
# Frequent English words that other languages hardly have.
ENGLISH_WORDS = frozenset(
    "the and of to is my it for that this with you have not are can how what be from".split()
)


def is_english(texts: list[str]) -> bool:
    """Return whether nearly all texts of some length have such words."""
    long = [words for text in texts if len(words := re.findall(r"\w+", text.lower())) >= 6]
    is_ascii = sum(map(str.isascii, "".join(texts))) > 0.97 * sum(map(len, texts))
    return is_ascii and sum(not ENGLISH_WORDS.isdisjoint(words) for words in long) > 0.75 * len(
        long
    )


def split_name(name: str) -> tuple[str, str, str | None]:
    """Return the family, the repository or folder, and the revision of FAMILY:NAME[@REVISION]."""
    family, _, place = name.partition(":")
    revision = None
    if "@" in place and not Path(place).is_dir():
        place, _, revision = place.rpartition("@")
    if family == "timm" and "/" not in place:
        place = f"timm/{place}"
    return family, place, revision


def folder_revision(folder: Path) -> str:
    state = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.suffix in (".safetensors", ".bin", ".json", ".txt", ".model"):
            with open(path, "rb") as file:
                state.update(hashlib.file_digest(file, "sha256").digest())
    return state.hexdigest()[:16]


def with_revision(name: str) -> str:
    family, place, revision = split_name(name)
    if place.startswith("/"):
        if not Path(place, "config.json").is_file():
            raise InputError(f"cannot load the encoder {name}: {place} has no config.json")
        own = folder_revision(Path(place))
        if revision not in (None, own):
            raise InputError(f"the encoder in {place} has changed since this run used it")
        return f"{family}:{place}@{own}"
    with needs_extra("huggingface_hub"):
        from huggingface_hub import hf_hub_download
    try:
        config = hf_hub_download(place, "config.json", revision=revision)
    except Exception as error:  # The hub's client has no common class for its errors.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise InputError(f"cannot load the encoder {name}: {reason}") from None
    return f"{family}:{place}@{Path(config).parent.name}"


def resolve_encoder(name: str, texts: list[str]) -> tuple[str, str]:
    """Return the encoder's name with its revision, or "none", and a notice for the user."""
    if name != "auto":
        return with_revision(name), ""
    if not all(map(importlib.util.find_spec, ("torch", "transformers", "PIL"))):
        return "none", 'a pretrained encoder usually does better; pip install "nestgrad[torch]"'
    content = (
        "photographs"
        if not texts
        else "English text"
        if is_english(texts)
        else "text in any language"
    )
    name, megabytes = DEFAULTS[content]
    try:
        resolved = with_revision(name)
    except InputError as error:
        return (
            "none",
            f"going on without an encoder; --encoder hf:FOLDER names one on disk ({error})",
        )
    return resolved, (
        f"chose the encoder {name} for {content}, a download of {megabytes} MB the first time; "
        + ("" if texts else "--encoder hf:facebook/dinov2-small is four times as fast, and ")
        + "--encoder none does without"
    )
