"""Every format of a table, and every way to pack one, gives the same answer."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import subprocess
import zipfile
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pytest
from churn import ROWS, Trained, changed, customers, rows_of, save
from PIL import Image
from support import (
    ENVIRONMENT,
    LINEAR,
    column,
    command,
    dataset,
    import_pyarrow,
    mentions,
    nestgrad,
    refusal,
    run,
    table,
    the_note,
    write_hdf5,
)

pa = import_pyarrow()


@pytest.fixture
def columns():
    """Has a date, a flag, missing cells, a long code and a category that needs quotes."""
    plain = customers()
    random = np.random.default_rng(1)
    start = datetime.datetime(2023, 1, 1)
    hours = random.integers(0, 9000, ROWS).tolist()
    return {
        "seen": [start + datetime.timedelta(hours=count) for count in hours],
        "active": (random.random(ROWS) < 0.5).tolist(),
        "shop id": random.choice([123456789, 123456790, 123456791], ROWS).tolist(),
        **plain,
        "spend": changed(plain["spend"], dict.fromkeys(range(0, ROWS, 17))),
        "plan": [{"pro": "pro, 'né'"}.get(name, name) for name in plain["plan"]],
    }


def write_jsonl(path, columns):
    records = (dict(zip(columns, row)) for row in rows_of(columns))
    # The keys of missing cells are left out, as many programs do.
    records = [{key: cell for key, cell in one.items() if cell is not None} for one in records]
    Path(path).write_text("".join(json.dumps(one, default=str) + "\n" for one in records))


def write_json_as_pandas(path, columns):
    def milliseconds(date):
        return int(date.replace(tzinfo=datetime.UTC).timestamp()) * 1000

    records = [dict(zip(columns, row)) for row in rows_of(columns)]
    text = json.dumps(records, default=milliseconds, indent=1)
    Path(path).write_text(text.replace("null", "NaN"))


def write_xlsx(path, columns, sheets=()):
    book = openpyxl.Workbook()
    for name in sheets:
        book.create_sheet(name, 0).append(["Some notes"])
    sheet = book["Sheet"]
    sheet["B2"] = "A title"
    for number, row in enumerate([list(columns), *rows_of(columns)]):
        for position, cell in enumerate(row):
            sheet.cell(number + 4, position + 2, cell)
    book.save(path)


def write_arff(path, columns, sparse=False):
    def spelled(cell):
        return "?" if cell is None else "'" + str(cell).replace("'", "\\'") + "'"

    def line(row):
        if sparse:
            return "{" + ",".join(f"{i} {spelled(x)}" for i, x in enumerate(row) if x != 0) + "}"
        return ", ".join(map(spelled, row))

    head = ["% A remark", "@RELATION churn", *(f"@attribute '{name}' string" for name in columns)]
    Path(path).write_text("\n".join([*head, "@data", *map(line, rows_of(columns))]))


def write_parquet(path, columns):
    frame = pa.table(columns)
    coded = frame["plan"].dictionary_encode()
    frame = frame.set_column(frame.column_names.index("plan"), "plan", coded)
    pa.parquet.write_table(frame, path, row_group_size=100)


def packed(pack):
    return lambda path, columns: Path(path).write_bytes(
        pack(Path(save(path, columns)).read_bytes())
    )


def zipped(content, names=("rows.csv", "__MACOSX/._rows.csv")):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return file.getvalue()


def in_parts(write, suffix):
    def write_parts(path, columns):
        Path(path).mkdir()
        Path(path, "_SUCCESS").touch()
        for part, first in enumerate(range(0, ROWS, 20)):
            rows = {name: cells[first : first + 20] for name, cells in columns.items()}
            write(f"{path}/part-{part}{suffix}", rows)

    return write_parts


WRITERS = {
    "parquet": write_parquet,
    "feather": lambda path, columns: pa.feather.write_feather(pa.table(columns), path),
    "xlsx": write_xlsx,
    "jsonl": write_jsonl,
    "json array": write_json_as_pandas,
    "arff": write_arff,
    "sparse arff": lambda path, columns: write_arff(path, columns, sparse=True),
    "gzip": packed(gzip.compress),
    "bzip2": packed(bz2.compress),
    "xz": packed(lzma.compress),
    "zstd": packed(lambda content: pa.compress(content, "zstd", asbytes=True)),
    "zip": packed(zipped),
    "csv parts": in_parts(save, ".csv"),
    "parquet parts": in_parts(write_parquet, ".parquet"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_answer_of_the_csv_file(columns, name):
    WRITERS[name]("upload", columns)
    plain, other = Trained(save("plain.csv", columns)), Trained("upload")
    assert other.answer == plain.answer
    assert plain.predict("upload") == plain.predict("plain.csv") == other.predict("plain.csv")
    # The date gives four inputs, and "shop id" has three levels.
    assert list(dataset(f"{other.out}/result.h5", "preprocessing/input_parts")[:4]) == [1, 2, 3, 4]
    assert dataset(f"{other.out}/result.h5", "preprocessing/level_counts")[5] == 3


@pytest.mark.parametrize("name", ["parquet", "feather", "xlsx", "bzip2", "xz", "zstd", "zip"])
def test_a_file_that_is_cut_short_is_refused(columns, name):
    WRITERS[name]("upload", columns)
    Path("upload").write_bytes(Path("upload").read_bytes()[:-40])
    assert mentions(refusal("check", "auc", "--train", "upload"), "upload", "cut short")


def test_a_pattern_joins_files_and_a_folder_of_unlike_tables_is_refused(columns):
    in_parts(save, ".csv")("parts [old]", columns)
    joined = Trained("parts [old]/part-*.csv")
    assert joined.answer == Trained(save("plain.csv", columns)).answer
    assert the_note(joined.notes, "12 files")
    assert "quotes" in refusal("check", "auc", "--test", *Path("parts [old]").glob("part-*"))
    assert "no file matches" in refusal("check", "auc", "--train", "parts [old]/*.tsv")
    save("parts [old]/part-99.csv", {"height": columns["age"], **customers()})
    assert mentions(refusal("check", "auc", "--train", "parts [old]"), "part-99.csv", "'seen'")
    Path("contest").mkdir()
    for name in ("train.csv", "test.csv"):
        save(f"contest/{name}", columns)
    assert mentions(refusal("check", "auc", "--train", "contest"), "'train.csv'", "'test.csv'")
    Path("contest.zip").write_bytes(zipped(b"a", ["train.csv", "test.csv"]))
    assert mentions(refusal("check", "auc", "--train", "contest.zip"), "'train.csv'", "unzip")


def test_the_folders_of_a_partition_become_a_column():
    rows = pa.table(customers()).sort_by("plan").select(["plan", "age", "spend", "left"])
    for name in ("basic", "plus", "pro"):
        Path(f"lake/plan={name}").mkdir(parents=True)
        own = rows.filter([plan == name for plan in rows["plan"].to_pylist()]).drop(["plan"])
        pa.parquet.write_table(own, f"lake/plan={name}/0.parquet")
    assert Trained("lake").answer == Trained(save("plain.csv", rows.to_pydict())).answer


def test_the_index_of_a_pandas_frame_is_not_taken_for_the_label():
    rows = pa.table(customers() | {"__index_level_0__": np.arange(ROWS) ** 2, "tags": [[1]] * ROWS})
    metadata = {"pandas": json.dumps({"index_columns": ["__index_level_0__"]})}
    pa.parquet.write_table(rows.replace_schema_metadata(metadata), "a.parquet")
    found = Trained("a.parquet")
    assert found.answer == Trained(save("plain.csv", customers())).answer
    assert the_note(found.notes, "'tags'", "lists")


def test_keel_names_its_label_and_its_nominal_codes_are_categories():
    plain = customers()
    plain["plan"] = [len(name) for name in plain["plan"]]
    head = "@relation a\n@attribute left{0,1}\n@attribute age integer [18, 79]\n"
    head += "@attribute spend real[0,1]\n@attribute plan {3, 4, 5}\n@outputs left\n@data\n"
    lines = (f"{y}, {age}, {spend}, {plan} % seen\n" for age, spend, plan, y in rows_of(plain))
    Path("a.dat").write_text(head + "".join(lines))
    assert Trained("a.dat").answer == Trained(save("a.csv", plain), categorical="plan").answer


def test_a_sheet_is_read_as_it_is_shown():
    plain = dict(zip(customers(), zip(*sorted(rows_of(customers()), key=lambda row: row[2]))))
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append([*plain, None, "A note"])
    for age, *others in rows_of(plain):
        sheet.append([age / 100, *others])
        sheet.cell(sheet.max_row, 1).number_format = "0%"
    sheet.merge_cells(f"C2:C{1 + plain['plan'].count('basic')}")
    book.save("a.xlsx")
    assert Trained("a.xlsx").answer == Trained(save("a.csv", plain)).answer


def test_a_sheet_is_chosen_by_size_name_or_number(columns):
    write_xlsx("a.xlsx", columns, sheets=["Read me"])
    found = Trained("a.xlsx")
    assert the_note(found.notes, "'Read me'", "data.sheet")
    assert found.answer == Trained("a.xlsx", sheet="sheet").answer
    assert found.answer == Trained("a.xlsx", sheet=1).answer
    message = refusal("check", "auc", "--train", "a.xlsx", "--set=data.sheet=Rows")
    assert mentions(message, "'Rows'", "'Read me'", "'Sheet'")
    assert "the sheet 'Sheet'" in nestgrad("check", "auc", "--train", "a.xlsx", LINEAR).stdout


@pytest.mark.parametrize("name", ["gzip", "parquet"])
def test_a_pipe_is_read_and_cleaned_like_a_file(columns, name):
    WRITERS[name]("upload", columns)
    arguments = ["hyperclean", LINEAR, "--steps", 5]
    run(*arguments, "--train", "upload", out="file")
    piped = command("run", *arguments, "--train", "-", "--out", "pipe")
    subprocess.run(piped, env=ENVIRONMENT, input=Path("upload").read_bytes(), check=True)
    assert Path("pipe/cleaned.csv").read_text() == Path("file/cleaned.csv").read_text()
    assert list(table("pipe/cleaned.csv")[0]) == list(columns)


def noisy_customers():
    """Return a table in which the age gives the label, and write right rows to trusted.csv."""
    plain = customers()
    right = ["old" if age > 48 else "young" for age in plain["age"]]
    save("trusted.csv", plain | {"left": right})
    other = {"old": "young", "young": "old"}
    wrong = [row for row, age in enumerate(plain["age"]) if abs(age - 48) > 20][::4]
    return plain | {"left": changed(right, {row: other[right[row]] for row in wrong})}


def clean(path, ignored, given):
    """Run hyperclean, and return the `given` labels with the suggested ones in their places."""
    files = ["--train", path, "--validation", "trusted.csv"]
    run("hyperclean", *files, LINEAR, keys={"data.ignore": ignored})
    suggested = {int(row["row"]): row["suggested_label"] for row in table("run/suspects.csv")}
    assert sum(given[row] != label for row, label in suggested.items()) >= 15
    return changed(given, suggested)


def test_cleaned_csv_changes_only_labels_and_formulas():
    noisy = noisy_customers()
    plain = [
        "+49 30 1234",
        "-5 kg",
        "- see note",
        " padded ",
        "007",
        "1e3",
        "@john",
        "'so'",
        "-$1,200.50",
    ]
    formulas = ["=1+1", "+SUM(A1)", "-2+3+cmd|' /C calc'!A0", "@SUM(1)", "-A1", " =A1"]
    remarks = (plain + formulas) * ROWS
    noisy = {"remark": remarks[:ROWS]} | noisy | {"left": changed(noisy["left"], {3: ""})}
    labels = clean(save("a.csv", noisy), "remark", noisy["left"])
    guarded = [f"'{text}" if text in formulas else text for text in noisy["remark"]]
    expected = noisy | {"remark": guarded, "left": labels}
    with open("run/cleaned.csv", newline="") as file:
        assert list(csv.reader(file))[1:] == [list(map(str, row)) for row in rows_of(expected)]
    assert sorted(column("run/suspects.csv", "row", int)) == [0, 1, 2, *range(4, ROWS)]


def test_a_list_in_json_is_no_feature_and_stays_in_cleaned_csv():
    noisy = noisy_customers()
    tags = [[row % 2, "a,[", {"b": None, "c": []}] for row in range(ROWS)]
    write_jsonl("a.jsonl", noisy | {"tags": tags})
    assert clean("a.jsonl", "plan", noisy["left"]) == list(column("run/cleaned.csv", "left", str))
    assert [json.loads(row["tags"]) for row in table("run/cleaned.csv")] == tags


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_a_typed_table_is_cleaned_into_its_own_format(columns, suffix):
    noisy = noisy_customers()
    given = pa.table({"seen": columns["seen"], "tags": [[1]] * ROWS} | noisy)
    given = given.set_column(5, "left", given["left"].dictionary_encode())
    given = given.set_column(2, "age", given["age"].cast(pa.int8()))
    write, read = {
        "parquet": (pa.parquet.write_table, pa.parquet.read_table),
        "feather": (pa.feather.write_feather, pa.feather.read_table),
    }[suffix]
    write(given.replace_schema_metadata({"from": "a test"}), "upload")
    labels = clean("upload", "seen", noisy["left"])
    cleaned = read(f"run/cleaned.{suffix}")
    assert cleaned.schema.equals(read("upload").schema, check_metadata=True)
    assert cleaned.to_pydict() == given.to_pydict() | {"left": labels}


@pytest.mark.parametrize("form", ["csv", "quote", "jsonl", "libsvm"])
def test_a_bad_row_is_refused_or_skipped_and_keeps_its_number(form):
    plain = {name: cells for name, cells in customers().items() if name != "plan"}
    if form == "libsvm":
        Path("good").write_text("".join(f"{y} 1:{a} 2:{b}\n" for a, b, y in rows_of(plain)))
    else:
        (write_jsonl if form == "jsonl" else save)("good", plain)
    lines = Path("good").read_text().splitlines()
    bad = {"csv": "1,2", "quote": '1,"2,0', "jsonl": '{"age": ', "libsvm": "1 1:x"}[form]
    line = len(lines) - ROWS + 100
    Path("bad").write_text("\n".join([*lines[:line], bad, *lines[line:]]))
    assert mentions(refusal("check", "auc", "--train", "bad"), f"bad:{line + 1}", "data.bad_rows")
    found = Trained("bad", bad_rows="skip", ranks=2)
    assert found.answer == Trained("good", ranks=2).answer
    assert [(row["row"], row["content"]) for row in table(f"{found.out}/skipped.csv")] == [
        ("100", bad)
    ]
    numbers = [row.split(",")[0] for row in found.predict("bad").splitlines()[100:102]]
    assert numbers == ["99", "101"]


def test_a_quote_in_a_libsvm_comment_and_several_labels():
    lines = [f"{y} 1:{age} 2:{spend}" for age, spend, _, y in rows_of(customers())]
    Path("plain.svm").write_text("\n".join(lines))
    remarks = {20: lines[20] + ' # "old', 90: lines[90] + '# a 5" screen'}
    Path("quotes.svm").write_text("\n".join(changed(lines, remarks)))
    assert Trained("quotes.svm").answer == Trained("plain.svm").answer
    Path("several.svm").write_text("".join(f"2,{line}\n" for line in lines))
    assert "several labels" in refusal("check", "auc", "--train", "several.svm")


@pytest.fixture
def arrays():
    plain = customers()
    features, labels = np.c_[plain["age"], plain["spend"]], np.array(plain["left"])
    write_hdf5("plain.h5", features=features, labels=labels)
    return features, labels


def test_hdf5_as_h5py_writes_it(arrays):
    features, labels = arrays
    with h5py.File("a.h5", "w", libver="latest") as file:
        # Whole numbers pack well, so that the filter is really used.
        file.create_dataset("features", data=features, compression="lzf", shuffle=True)
        file.create_dataset("labels", data=labels, compression="lzf")
        assert file["labels"].id.get_storage_size() < labels.nbytes
    assert Trained("a.h5").answer == Trained("plain.h5").answer
    with h5py.File("frame.h5", "w") as file:
        file.attrs["PYTABLES_FORMAT_VERSION"] = "2.1"
        file.create_group("rows").attrs["pandas_type"] = "frame"
    assert mentions(refusal("check", "auc", "--train", "frame.h5"), "to_hdf", "to_parquet")


@pytest.mark.parametrize(
    ("second", "cause"),
    [("plain.h5", None), ("deleted.h5", "deleted.h5"), ("empty.h5", "'features'"), (None, 280)],
)
def test_a_virtual_dataset_needs_all_its_parts(arrays, second, cause):
    write_hdf5("empty.h5", other=[1])
    layout = h5py.VirtualLayout((ROWS, 2), float)
    layout[:100] = h5py.VirtualSource("plain.h5", "features", (ROWS, 2))[:100]
    if second:
        layout[100:] = h5py.VirtualSource(second, "features", (ROWS, 2))[100:]
    with h5py.File("a.h5", "w") as file:
        file.create_virtual_dataset("features", layout)
        file["labels"] = arrays[1]
    if cause:
        assert mentions(refusal("check", "auc", "--train", "a.h5"), "virtual", cause)
    else:
        assert Trained("a.h5").answer == Trained("plain.h5").answer


def test_values_that_were_never_written_are_not_read_in_silence(arrays):
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("features", (ROWS, 2), float, chunks=(60, 2))
        file["labels"] = arrays[1]
    assert "never written" in refusal("check", "auc", "--train", "a.h5")
    with h5py.File("a.h5", "a") as file:
        file["features"][:180] = arrays[0][:180]
    assert the_note(Trained("a.h5").notes, "25%", "never written")


@pytest.mark.parametrize("form", ["hdf5", "npz", "npy", "csv", "parquet"])
def test_labels_of_64_bits_stay_apart(arrays, form):
    features, labels = arrays[0].astype(np.int64), 2**62 + arrays[1]
    columns = {"a": features[:, 0], "b": features[:, 1], "y": labels}
    with open("upload", "wb") as file:
        {
            "hdf5": lambda: write_hdf5("upload", features=features, labels=labels.astype("u8")),
            "npz": lambda: np.savez(file, x=features, y=labels),
            "npy": lambda: np.save(file, np.c_[features, labels]),
            "csv": lambda: save("upload", columns),
            "parquet": lambda: pa.parquet.write_table(pa.table(columns), file),
        }[form]()
    names = dataset(f"{Trained('upload').out}/result.h5", "labels")
    assert [int(name) for name in names] == [2**62, 2**62 + 1]


def test_an_array_row_without_a_label_is_left_out(arrays):
    features, labels = arrays
    write_hdf5("a.h5", features=features, labels=np.where(np.arange(ROWS) == 7, np.nan, labels))
    write_hdf5("b.h5", features=np.delete(features, 7, 0), labels=np.delete(labels, 7))
    assert Trained("a.h5").answer == Trained("b.h5").answer
    message = refusal("check", "auc", "--train", "a.h5", "--set=data.placement=sharded")
    assert mentions(message, "row 7", "sharded")


@pytest.mark.parametrize("channels", [1, 3])
def test_images_with_their_channels_first_are_turned(channels):
    pixels = np.random.default_rng(0).integers(0, 256, (40, 6, 7, channels), np.uint8)
    np.savez("last.npz", x=pixels, y=np.arange(40) % 3 // 2)
    write_hdf5("first.h5", features=pixels.transpose(0, 3, 1, 2), labels=np.arange(40) % 3 // 2)
    found = Trained("first.h5")
    assert found.answer == Trained("last.npz").answer
    assert the_note(found.notes, "channels first", "6 x 7")


def test_a_damaged_image_is_skipped_and_a_padded_one_is_read():
    random = np.random.default_rng(0)
    for row in range(30):
        path = Path("photos", "ab"[row % 3 // 2], f"{row:02}.jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (16, 16, 3), np.uint8)).save(path)
    broken, padded, unended = (Path(f"photos/a/{name}.jpg") for name in ("01", "03", "04"))
    content = broken.read_bytes()
    broken.unlink()
    expected = Trained("photos").answer
    padded.write_bytes(padded.read_bytes()[:-2] + bytes(400) + b"\xff\xd9")
    unended.write_bytes(unended.read_bytes()[:-2])
    for length in (300, len(content) - 50):
        broken.write_bytes(content[:length])
        assert mentions(refusal("check", "auc", "--train", "photos"), "01.jpg", "data.bad_rows")
        found = Trained("photos", bad_rows="skip")
        assert found.answer == expected
        assert column(f"{found.out}/skipped.csv", "file", Path) == [broken.absolute()]
