"""Cells as people type them: numbers, dates, codes, encodings, headers and missing labels."""

import csv
import datetime
from pathlib import Path

import numpy as np
import pytest
from churn import ROWS, Trained, changed, customers, rows_of, save
from support import LINEAR, dataset, mentions, nestgrad, refusal, run, summary, the_note


def save_as(path, columns, encoding="utf-8", **dialect):
    with open(path, "w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([list(columns), *rows_of(columns)])
    return path


def refused(path, *arguments):
    return refusal("check", "auc", "--train", path, LINEAR, *arguments)


def stored(trained, name):
    values = dataset(f"{trained.out}/result.h5", name)
    return [value.decode() if isinstance(value, bytes) else value for value in values]


def german(text):
    return text.translate(str.maketrans(",.", ".,"))


SPELLINGS = {
    "dollars": (lambda x: f"${x:,.2f}".replace("$-", "-$"), ","),
    "euros": (lambda x: german(f"{x:,.2f} €"), ";"),
    "euros between commas": (lambda x: german(f"{x:,.2f}\u00a0€"), ","),
    "spaces": (lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ","), "\t"),
    "swiss": (lambda x: f"CHF {x:,.2f}".replace(",", "'"), ";"),
    "brackets": (lambda x: f"({-x:,.2f})" if x < 0 else f"{x:,.2f}", ","),
    "trailing minus": (lambda x: f"{-x}-" if x < 0 else f"{x}", ","),
    "unit": (lambda x: f"{x} kg", ","),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_number_as_people_type_it_is_that_number(name):
    spell, delimiter = SPELLINGS[name]
    plain = customers()
    plain["spend"] = [round(value - 1000, 2) for value in plain["spend"]]
    save_as("typed.csv", plain | {"spend": map(spell, plain["spend"])}, delimiter=delimiter)
    assert Trained("typed.csv").answer == Trained(save("plain.csv", plain)).answer


def test_a_mark_before_three_digits_is_settled_by_the_file_or_by_a_key():
    plain = customers()
    plain["spend"] = [round(value) for value in plain["spend"]]
    expected = Trained(save("plain.csv", plain)).answer
    grouped = [f"{value:,}" for value in plain["spend"]]
    assert Trained(save("commas.csv", plain | {"spend": grouped})).answer == expected

    points = plain | {"spend": list(map(german, grouped))}
    line, cell = next((row + 2, x) for row, x in enumerate(points["spend"]) if "." in x)
    message = refused(save_as("points.csv", points, delimiter=";"))
    assert mentions(message, f"points.csv:{line}", "'spend'", f"'{cell}'", "data.decimal")
    assert Trained("points.csv", decimal="comma").answer == expected

    # Here the ages show the decimal mark, and the model remembers it for a file that does not.
    save_as("shown.csv", points | {"age": [f"{age},0" for age in plain["age"]]}, delimiter=";")
    found = Trained("shown.csv")
    Path("one.csv").write_text("age;spend;plan\n30;1.200;pro\n30;1200;pro\n")
    first, second = (line.split(",")[2] for line in found.predict("one.csv").split()[1:])
    assert found.answer == expected and first == second


@pytest.mark.parametrize(
    ("cells", "others", "expected"),
    [
        (["537.000"] * 150 + ["1.250.000"], "3", 537000),
        (["$3.459", "$2.529"], "3", 3.459),
        (["$3,459", "$529"], "3", 3459),
        (["7.117", "5.095"], "1,2", 7.117),
    ],
)
def test_a_column_keeps_its_reading_for_a_single_new_row(cells, others, expected):
    plain = customers() | {"spend": (cells * ROWS)[:ROWS], "age": [others, "4"] * (ROWS // 2)}
    found = Trained(save("a.csv", plain), outliers="keep")
    save("typed.csv", {name: values[:1] for name, values in plain.items()})
    save(
        "bare.csv",
        {name: values[:1] for name, values in plain.items()} | {"spend": [f"{expected:e}"]},
    )
    assert found.predict("typed.csv") == found.predict("bare.csv")
    assert found.predict("a.csv").startswith(found.predict("bare.csv"))


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("salary", 35000, 50000), ("steps_per_day", 8000, 15000), ("time", 8000, 60000)],
)
def test_measurements_of_the_size_of_serial_numbers_are_no_dates(name, low, high):
    values = np.random.default_rng(0).integers(low, high, ROWS)
    found = Trained(save("a.csv", {name: values} | customers()))
    assert stored(found, "preprocessing/input_parts") == [0, 0, 0, 0]


def test_a_first_row_with_a_placeholder_is_no_header():
    found = Trained(save("a.csv", customers()))
    Path("new.csv").write_text("age,spend,plan\nunknown,,pro\n30,5,plus\n31,6,plus\n32,7,plus\n")
    assert len(found.predict("new.csv").splitlines()) == 5


def test_numbers_in_different_units_are_refused():
    plain = customers()
    kilos = [f"{value} kg" for value in plain["spend"]]
    save("mixed.csv", plain | {"spend": changed(kilos, dict.fromkeys(range(5, 50), "2 lb"))})
    assert mentions(refused("mixed.csv"), "mixed.csv:7", "'2 lb'", f"'{kilos[0]}'")
    save("short.csv", plain | {"spend": changed(plain["spend"], dict.fromkeys(range(50), "2k"))})
    assert "'2k'" in refused("short.csv")
    save("kilos.csv", plain | {"spend": kilos})
    save("grams.csv", plain | {"spend": [text.replace("kg", "g") for text in kilos]})
    assert mentions(refused("kilos.csv", "--test", "grams.csv"), "grams.csv:2", "'kg'")


def test_stray_texts_among_numbers_are_missing_cells():
    plain = customers()
    strays = {0: "-", 9: "#DIV/0!", 90: "unknown", 91: "about 5", 200: "inf"}
    found = Trained(save("a.csv", plain | {"spend": changed(plain["spend"], strays)}))
    holes = plain | {"spend": changed(plain["spend"], dict.fromkeys(strays, ""))}
    assert found.answer == Trained(save("holes.csv", holes)).answer
    assert the_note(found.notes, "a.csv:2", "5 cells", "'spend'", "'#DIV/0!'")


@pytest.mark.parametrize("model", ["linear", "mlp", "tabular"])
def test_a_missing_cell_is_information(model):
    plain = customers()
    plain["spend"] = [None if left else x for x, left in zip(plain["spend"], plain["left"])]
    del plain["age"]
    done = run("auc", "--train", save("a.csv", plain), "--test", "a.csv", "--model", model)
    assert summary()["metrics"]["test_auc"] > 0.99
    assert the_note(done.stderr, "'spend'", "gives the label away")


@pytest.mark.parametrize("leak", ["category", "number", "none"])
def test_a_column_that_gives_the_label_away_is_named(leak):
    plain = customers()
    column = {
        "category": [f"{'ab'[left]}{age % 4}" for age, left in zip(plain["age"], plain["left"])],
        "number": changed([age + 100 * left for age, _, _, left in rows_of(plain)], {0: 250}),
        "none": [age + 30 * left for age, _, _, left in rows_of(plain)],
    }[leak]
    notes = Trained(save("a.csv", {"status": column} | plain)).notes
    checked = nestgrad("check", "auc", "--train", "a.csv", LINEAR).stdout
    for text in (notes, checked):
        assert ("'status' alone gives the label away" in text) == (leak != "none")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
@pytest.mark.parametrize("inner", ";|\t")
@pytest.mark.parametrize("header", [True, False])
def test_a_separator_within_a_cell_does_not_split_it(quoting, inner, header):
    plain = customers()
    save_as("a.csv", plain | {"plan": [f"{x}{inner}x" for x in plain["plan"]]}, quoting=quoting)
    if not header:
        Path("a.csv").write_text(Path("a.csv").read_text().split("\n", 1)[1])
    # Without quotes or a header, nothing tells this from a file that tabs separate.
    keys = (
        {"delimiter": ","} if (inner, header, quoting) == ("\t", False, csv.QUOTE_MINIMAL) else {}
    )
    assert Trained("a.csv", **keys).answer == Trained(save("plain.csv", plain)).answer


def test_a_delimiter_can_be_given_and_check_shows_it():
    plain = Trained(save("plain.csv", customers()))
    found = Trained(save_as("a.csv", customers(), delimiter="~"), delimiter="~")
    assert found.answer == plain.answer and found.predict("plain.csv") == found.predict("a.csv")
    assert mentions(refused("a.csv", "--set=data.delimiter=tab"), "data.delimiter", "tabs")
    shown = nestgrad("check", "auc", "--train", "a.csv", "--set=data.delimiter=~", LINEAR).stdout
    assert "separated by '~', in UTF-8" in shown


def above_header(lines):
    return lambda text: lines + text


def below_header(lines):
    return lambda text: text.replace("\n", "\n" + lines, 1)


LAYOUTS = {
    "codes above names": above_header("X1,X2,X3,Y\n"),
    "groups above names": above_header("Person,,Account,\n"),
    "remarks": above_header("Exported:,2024-01-31\nRows:,240\n"),
    "units": below_header("years,EUR,,\n"),
    "units in every column": below_header("years,EUR,name,flag\n"),
    "dashes": below_header("-,-,-,-\n"),
    "repeated header": lambda text: text.replace("\n2", "\nage,spend,plan,left\n2", 3),
    "single quotes": lambda text: "'" + text.replace(",", "','").replace("\n", "'\n'")[:-1],
    "row names of R": lambda text: "".join(
        f"{f'r{row},' if row else ''}{line}\n" for row, line in enumerate(text.splitlines())
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_names_and_the_rows_are_found_in_any_layout(name):
    Path("a.csv").write_text(LAYOUTS[name](Path(save("plain.csv", customers())).read_text()))
    found = Trained("a.csv")
    assert found.answer == Trained("plain.csv").answer
    assert stored(found, "preprocessing/column_names")[-4:] == list(customers())


def test_codes_are_not_numbers():
    plain = customers()
    tickets = [f"{'' if row % 4 else 'PC '}{17000 + 3 * row}" for row in range(ROWS)]
    assert mentions(refused(save("a.csv", plain | {"ticket": tickets})), "'left'", "'plan'")
    found = Trained("a.csv", "--label", "left")
    assert found.answer == Trained(save("plain.csv", plain)).answer
    assert the_note(found.notes, "'ticket'", "identifiers")

    for first in (10**8, 2**53, 10**30):
        codes = [first + len(name) for name in plain["plan"]]
        postal = [10115 + age % 2 for age in plain["age"]]
        found = Trained(save("b.csv", {"Zip code": postal} | plain | {"plan": codes}))
        levels = [10115, 10116, first + 3, first + 4, first + 5]
        assert stored(found, "preprocessing/levels") == list(map(str, levels))


def test_one_text_in_two_unicode_spellings_is_one():
    plain = customers()
    plain["plan"] = [name.replace("pro", "café") for name in plain["plan"]]
    plain["left"] = [["ici", "été"][left] for left in plain["left"]]
    mixed = {
        name: [str(x).replace("é", "e\u0301") if row % 2 else x for row, x in enumerate(cells)]
        for name, cells in plain.items()
    }
    found = Trained(save("a.csv", mixed), exact_labels="true")
    assert found.answer == Trained(save("plain.csv", plain)).answer
    assert stored(found, "labels") == ["ici", "été"]


@pytest.mark.parametrize(
    ("encoding", "labels", "is_detected"),
    [
        ("cp1251", ["клиент остался", "клиент ушёл"], True),
        ("cp1251", ["не купил", "постоянный покупатель"], True),
        ("cp1252", ["año", "crème brûlée"], True),
        ("cp1252", ["naïve", "“5 €”"], True),
        ("utf-16", ["ещё", "東京"], True),
        ("utf-8", ["a", "é"], True),
        ("cp1250", ["Kraków", "Łódź"], False),
    ],
)
def test_text_keeps_its_letters_in_any_encoding(encoding, labels, is_detected):
    plain = customers()
    save_as("a.csv", plain | {"left": [labels[left] for left in plain["left"]]}, encoding)
    assert stored(Trained("a.csv", encoding=encoding), "labels") == labels
    found = Trained("a.csv")
    assert (stored(found, "labels") == labels) == is_detected
    assert encoding.startswith("utf") or the_note(found.notes, "data.encoding")


def test_a_stray_byte_in_utf8_is_refused_with_its_line():
    plain = customers()
    save("a.csv", plain | {"left": [["geblieben", "gekündigt"][left] for left in plain["left"]]})
    lines = Path("a.csv").read_bytes().split(b"\n")
    Path("a.csv").write_bytes(b"\n".join(changed(lines, {200: b"\xed" + lines[200]})))
    assert mentions(refused("a.csv"), "a.csv:201", "UTF-8", "data.encoding")
    assert "data.encoding" in refused("a.csv", "--set=data.encoding=klingon")


def days(offsets):
    return [datetime.date(2023, 1, 2) + datetime.timedelta(int(count)) for count in offsets]


def weekends(dates, name="when"):
    left = [int(date.weekday() >= 5) for date in dates]
    return {name: dates, "age": customers()["age"], "left": left}


DATES = {
    "day first": lambda date: f"{date:%d/%m/%Y}",
    "month first": lambda date: f"{date.month}/{date.day}/{date:%y}",
    "points": lambda date: f"{date:%d.%m.%Y}",
    "names": lambda date: f"{date:%A, %B %d, %Y} 12:00 AM",
    "short names": lambda date: f"{date:%d-%b-%y}",
    "zone": lambda date: f"{date}T00:00:00.000+09:00",
    "serial": lambda date: (date - datetime.date(1899, 12, 30)).days,
    "digits": lambda date: f"{date:%Y%m%d}",
    "milliseconds": lambda date: (date - datetime.date(1970, 1, 1)).days * 86400000,
}


@pytest.mark.parametrize("name", DATES)
def test_a_date_gives_the_same_features_in_any_spelling(name):
    dates = days(np.random.default_rng(0).integers(0, 700, ROWS))
    plain = weekends(dates, "x")
    iso = Trained(save("iso.csv", plain), "--test", "iso.csv")
    assert summary(iso.out)["metrics"]["test_auc"] == 1
    assert Trained(save("a.csv", plain | {"x": map(DATES[name], dates)})).answer == iso.answer
    assert iso.predict("a.csv") == iso.predict("iso.csv")


def test_the_order_of_day_and_month_is_never_guessed():
    early = [date.replace(day=1 + date.day % 12) for date in days(range(0, 3 * ROWS, 3))]
    plain = weekends(early)
    save("a.csv", plain | {"when": map(DATES["day first"], early)})
    assert the_note(Trained("a.csv").notes, "a.csv:2", "'03/01/2023'", "data.date_order")
    iso = Trained(save("iso.csv", plain))
    assert Trained("a.csv", date_order="day_first").answer == iso.answer
    assert mentions(refusal("predict", iso.out, "a.csv"), "a.csv:2", "data.date_order")
    assert iso.predict("a.csv", "--set=data.date_order=day_first") == iso.predict("iso.csv")


def test_dates_that_number_the_rows_give_only_a_weekday_that_matters():
    plain = {
        name: sorted(cells) if name == "left" else cells for name, cells in customers().items()
    }
    found = Trained(save("a.csv", {"date": days(range(ROWS))} | plain))
    assert found.answer == Trained(save("plain.csv", plain)).answer
    assert the_note(found.notes, "'date'", "row numbers")
    daily = Trained(save("b.csv", weekends(days(range(ROWS)))))
    assert stored(daily, "preprocessing/input_parts") == [2, 0]


def test_rows_without_a_label_are_left_out_and_predicted():
    plain = customers()
    found = Trained(save("a.csv", plain | {"left": changed(plain["left"], {5: "", 77: "#DIV/0!"})}))
    labelled = {name: [*cells[:5], *cells[6:77], *cells[78:]] for name, cells in plain.items()}
    assert found.answer == Trained(save("b.csv", labelled)).answer
    assert the_note(found.notes, "a.csv:7", "2 rows")
    assert len(found.predict("a.csv").splitlines()) == 1 + ROWS


def test_further_columns_of_a_test_file_are_passed_over():
    plain = customers()
    save("wide.csv", plain | {"reviewer": ["x"] * ROWS})
    found = Trained(save("a.csv", plain), "--test", "wide.csv")
    assert (
        summary(found.out)["metrics"] == summary(Trained("a.csv", "--test", "a.csv").out)["metrics"]
    )
    assert the_note(found.notes, "wide.csv", "'reviewer'")
