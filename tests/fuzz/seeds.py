"""Writes one small file of each format into a folder, for the fuzzer to start from."""

import gzip
import lzma
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

folder = Path(sys.argv[1])
rows = [
    f"{i},2020-01-{i + 1:02},{i * 1.5},{'abc'[i % 3]},{'yes' if i % 2 else 'No.'}"
    for i in range(24)
]
table = "id,day,size,kind,label\n" + "\n".join(rows) + "\n"
texts = {
    "plain.csv": table,
    "untidy.csv": 'Title\r\n\r\n"a";"b ""c""";y;\r\n1,5;NA;x;\r\n'
    "-2,25;1.234,5;z;\r\n3;4;x;\r\nTotal;;\r\n",
    "spaced.txt": "192607  1.5 -99.99 1\n192608 2.5   3e2 0\n192609 0 1 1\n",
    "rows.svm": "+1 qid:3 1:0.5 7:1 # note\n-1 2:-1e3 900:2\n+1 3:1\n",
    "typed.csv": "X1;X2;X3;X4;Y\nprice;zip;mass;seen;y\nEUR;;kg;;\n"
    + "".join(f"({i}.234,5 €);'0{i}';1 23{i} kg;{i + 9}/1/24 3:04 PM;{i % 2}\n" for i in range(9)),
    "serial.csv": "date,y\n" + "".join(f"{45000 + i * i % 7}.5,{i % 2}\n" for i in range(9)),
    "rows.jsonl": '{"a": 1, "b": {"c": "x"}, "y": true}\n{"a": NaN, "d": [1], "y": false}\n',
    "rows.json": '[{"a": 1e3, "y": "u"}, {"a": null, "y": "v"}]',
    "rows.arff": "% x\n@relation r\n@attribute 'a b' real\n@attribute y {u,v,w}\n@outputs y\n"
    "@data\n1,'u'\n{0 2, 1 v}\n?,w\n",
    "run.toml": '[data]\ntrain = { path = "a", rows = [0, 2] }\n[solver]\neta_x.kind = "step"\n',
}
for name, text in texts.items():
    (folder / name).write_text(text)
(folder / "wide.tsv").write_text(table.replace(",", "\t"), encoding="utf-16")
(folder / "western.csv").write_text("größe,y\n1,é\n2,ü\n", encoding="cp1252")
(folder / "packed.csv.gz").write_bytes(gzip.compress(table.encode()))
(folder / "packed.csv.xz").write_bytes(lzma.compress(table.encode()))
with zipfile.ZipFile(folder / "packed.zip", "w") as archive:
    archive.writestr("a.csv", table)

# readers.cpp makes a workbook of any input that starts with "<", since the fuzzer cannot get a
# change past the checksums of a zip archive.
(folder / "workbook.xml").write_text(
    '<a><workbookPr date1904="1"/><sheet name="a" id="worksheet"/><si><t>u</t><rPh/></si>'
    '<numFmt numFmtId="164" formatCode="[$-409]d\\-m"/><cellXfs><xf numFmtId="164"/></cellXfs>'
    '<row r="2"><c r="B2" s="0"><v>45000.5</v></c><c t="s"><v>0</v></c></row>'
    '<row><c r="B3"><f/><v>0.5</v></c><c t="inlineStr"><is><t>v</t></is></c></row></a>'
)

pixels = np.arange(48, dtype=np.uint8).reshape(3, 4, 4)
(folder / "images.idx").write_bytes(struct.pack(">4I", 0x803, *pixels.shape) + pixels.tobytes())
(folder / "cifar.bin").write_bytes(b"".join(bytes([label]) + bytes(3072) for label in (0, 1)))
np.save(folder / "rows.npy", np.asfortranarray([[0.5, 1], [2, 0], [3, 1]], ">f8"))
np.savez(folder / "named.npz", x=pixels, y=np.array(["a", "b", "a"]))
np.savez_compressed(folder / "packed.npz", x=pixels.astype(np.float16), y=np.array([0, 1, 0]))
orientation = Image.Exif()
orientation[0x112] = 6
for name in ("image.png", "image.jpg"):
    Image.fromarray(pixels[0]).save(folder / name, exif=orientation)
