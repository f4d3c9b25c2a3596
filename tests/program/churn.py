"""A small table of customers, and the means to compare what is learned from its spellings."""

import itertools

import numpy as np
from support import LINEAR, answer, nestgrad, run, write_table

ROWS = 240
SHORT = {"run.steps": 10, "problem.warm_start": 30, "run.baselines": "false", "data.holdout": 0}
RUN_NUMBERS = itertools.count()


def customers():
    """Return the columns by name, as lists of plain Python values."""
    random = np.random.default_rng(0)
    age, spend = random.integers(18, 80, ROWS), random.lognormal(7, 1, ROWS).round(2)
    plan = random.choice(["basic", "plus", "pro"], ROWS)
    risk = (age - 49) / 18 + np.log(spend) - 7 + (plan == "pro") + random.normal(0, 0.7, ROWS)
    columns = {"age": age, "spend": spend, "plan": plan, "left": (risk > 1).astype(int)}
    return {name: values.tolist() for name, values in columns.items()}


def rows_of(columns):
    return list(zip(*columns.values()))


def save(path, columns):
    write_table(path, list(columns), rows_of(columns))
    return path


def changed(values, cells):
    return [cells.get(row, value) for row, value in enumerate(values)]


class Trained:
    """A short run of auc on a file."""

    def __init__(self, train, *arguments, ranks=0, **keys):
        self.out = f"run{next(RUN_NUMBERS)}"
        keys = SHORT | {f"data.{key}": value for key, value in keys.items()}
        arguments = ("auc", "--train", train, LINEAR, *arguments)
        self.notes = run(*arguments, keys=keys, out=self.out, ranks=ranks).stderr
        self.answer = answer(self.out).tolist()

    def predict(self, path, *arguments):
        return nestgrad("predict", self.out, path, *arguments).stdout
