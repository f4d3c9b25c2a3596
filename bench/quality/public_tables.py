"""Public tables for classification, read from Debian's R packages and from a folder of files.

The packages are downloaded and unpacked, not installed. Their manuals credit each table's authors.
"""

from __future__ import annotations

import lzma
import warnings
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import rdata

from bench.common.debian import unpack_package
from bench.quality.tables import Table


class Source(NamedTuple):
    """`package` is an R package, or empty for a CSV file without a header."""

    package: str
    name: str
    label: str
    # The classes that `auc` ranks first, for a table with more than two.
    positive: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()


# The defaults were chosen on these tables.
DEVELOPMENT = {
    "pima": Source("mlbench", "PimaIndiansDiabetes2", "diabetes"),
    "vehicle": Source("mlbench", "Vehicle", "Class", ("opel",)),
    "dna": Source("mlbench", "DNA", "Class", ("ei",)),
    "spam": Source("kernlab", "spam", "type"),
    "churn": Source("modeldata", "mlc_churn", "churn"),
    "satellite": Source("mlbench", "Satellite", "classes", ("damp grey soil",)),
    "insurance": Source("kernlab", "ticdata", "CARAVAN"),
    "mammography": Source("", "mammography.csv", ""),
    "letter": Source("mlbench", "LetterRecognition", "lettr", tuple("AEIOU")),
    "adult": Source("", "adult-train.csv", ""),
}
# These tables took no part in choosing the defaults.
UNSEEN = {
    "breast-cancer": Source("mlbench", "BreastCancer", "Class", dropped=("Id",)),
    "vowel": Source("mlbench", "Vowel", "Class", ("hAd",)),
    "attrition": Source("modeldata", "attrition", "Attrition"),
    "cells": Source("modeldata", "cells", "class", dropped=("case",)),
    "credit": Source("modeldata", "credit_data", "Status"),
    "lending": Source("modeldata", "lending_club", "Class"),
}
SOURCES = DEVELOPMENT | UNSEEN


def r_data_folder(package: str, work: Path) -> Path:
    folder = work / "debian/usr/lib/R/site-library" / package / "data"
    if not folder.exists():
        unpack_package(f"r-cran-{package}", work / "debian")
    return folder


def read_r_frame(folder: Path, name: str) -> pd.DataFrame:
    if (folder / f"{name}.rda").exists():
        return rdata.read_rda(folder / f"{name}.rda", default_encoding="latin1")[name]
    # An entry of R's lazy-load database has a header of five bytes, and then raw LZMA2 data.
    start, size = map(int, rdata.read_rds(folder / "Rdata.rdx")["variables"][name])
    packed = (folder / "Rdata.rdb").read_bytes()[start + 5 : start + size]
    filters = [{"id": lzma.FILTER_LZMA2, "preset": 9}]
    parsed = rdata.parser.parse_data(
        lzma.decompress(packed, lzma.FORMAT_RAW, filters=filters), extension=".rds"
    )
    return rdata.conversion.convert(parsed)


def load_table(name: str, work: Path, files: Path) -> Table:
    """Return the table as pandas reads it from CSV, which is also how a user's peers get it."""
    source, saved = SOURCES[name], work / f"{name}.csv"
    if not saved.exists():
        if source.package:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                frame = read_r_frame(r_data_folder(source.package, work), source.name)
            labels = frame.pop(source.label)
        else:
            frame = pd.read_csv(
                files / source.name, header=None, skipinitialspace=True, na_values="?"
            ).add_prefix("f")
            labels = frame.pop(frame.columns[-1]).str.strip("'")
        frame.drop(columns=list(source.dropped)).assign(label=labels).to_csv(saved, index=False)
    frame = pd.read_csv(saved, dtype={"label": str})
    labels = frame.pop("label").to_numpy(str)
    texts = frame.select_dtypes(exclude="number").columns
    frame[texts] = frame[texts].astype(object).fillna("missing").astype("category")
    return Table(frame.rename(columns=str), labels)
