"""Tables as people save them give the arrays of a clean one, or say what is wrong."""

import bz2
import gzip
import lzma
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mnrbm.io.datasets import load_dataset

CLEAN = "a,b,label\n1.5,-2,007\n0.25,3,NA\n4,5.5,café\n"
X, Y = [[1.5, -2], [0.25, 3], [4, 5.5]], ["007", "NA", "café"]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
quick = settings(derandomize=True, deadline=None, max_examples=60)


@pytest.fixture
def load(tmp_path):
    def load(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_dataset(tmp_path / "t.csv", **options)

    return load


SAVED = {
    "clean": CLEAN,
    "semicolons": EUROPEAN,
    "tabs with decimal commas": EUROPEAN.replace(";", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , ").replace("\n", "  \n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Scans, May 2024, batch 3\nExported,2024\n,,\n" + CLEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "capital": CLEAN.replace("label", "Label"),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "quoted": '"a","b","label"\n"1,5","-2","007"\n"0,25","3","NA"\n"4","5,5","café"',
    "index": ",a,b,label\n8,1.5,-2,007\n2,0.25,3,NA\n5,4,5.5,café\n",
    "index twice": ",Unnamed: 0,a,b,label\n0,0,1.5,-2,007\n1,1,0.25,3,NA\n2,2,4,5.5,café\n",
    "id": "ID,a,b,label\nx1,1.5,-2,007\nx2,0.25,3,NA\nx3,4,5.5,café\n",
    "r": '"a" "b" "label"\n"1" 1.5 -2 "007"\n"2" 0.25 3 "NA"\n"3" 4 5.5 "café"\n',
    "savetxt": "# " + CLEAN.replace(",", " "),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", SAVED)
def test_saved_forms(load, form):
    data = load(SAVED[form])
    assert (data.X_train.tolist(), data.y_train.tolist()) == (X, Y)
    assert (data.feature_names, data.image_shape, data.X_test) == (["a", "b"], None, None)


@pytest.mark.parametrize("above", ["", "My scans\n", "# Exported: today\n# By: a short script\n"])
@pytest.mark.parametrize("separator", ",\t ")
def test_no_header(load, above, separator):
    data = load(above + CLEAN.partition("\n")[2].replace(",", separator), label=-1)
    assert (data.X_train.tolist(), data.y_train.tolist(), data.feature_names) == (X, Y, None)


@pytest.mark.parametrize("packer", [gzip, bz2, lzma, zipfile])
def test_compressed(tmp_path, packer):
    path = tmp_path / ("t.csv." + {gzip: "gz", lzma: "xz", zipfile: "zip"}.get(packer, "bz2"))
    if packer is zipfile:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("t.csv", CLEAN)
            archive.writestr("__MACOSX/._t.csv", "")
    else:
        path.write_bytes(packer.compress(CLEAN.encode()))
    assert load_dataset(path).X_train.tolist() == X
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ValueError, match="t.csv.*cut short"):
        load_dataset(path)


@pytest.mark.parametrize(
    ("text", "options", "labels"),
    [
        ("cat,1,2\ndog,3,4\n", {}, ["cat", "dog"]),
        ("1,2,target\n3,4,target\n", {}, ["target", "target"]),
        ("a,b,label\n1,2,target\n", {}, ["target"]),
        ("label,400,410\n7,1,2\n8,3,4\n", {}, [7, 8]),
        ("a,kind,b\n1,7.0,2\n3,8.000000e+00,4\n", {"label": "Kind"}, [7, 8]),
        ("a,b,y\n1,2,1.0\n3,4,1.00\n", {}, ["1.0", "1.00"]),
        ("7 1 2\n08 3 4\n", {"label": "0"}, ["7", "08"]),
        ("x,y\n1,2\n3,4\n", {}, None),
        ("a,label\n1,2\n3,4\n", {"label": False}, None),
    ],
)
def test_labels(load, text, options, labels):
    data = load(text, **options)
    assert data.X_train.tolist() == [[1, 2], [3, 4]][: len(data.X_train)]
    assert (data.y_train if labels is None else data.y_train.tolist()) == labels


def test_a_header_of_numbers_is_announced(load):
    with pytest.warns(UserWarning, match="taken as the table's header"):
        assert load(pd.DataFrame(X).to_csv(index=False)).X_train.tolist() == X
    assert load(pd.DataFrame(X).to_csv()).X_train.tolist() == X
    assert load("0,1\n1,0\n").X_train.tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace("0.25", "x"), r"row 5, column 1 \('a'\): 'x' is not"),
        (CLEAN.replace("-2", "oops"), r"row 2, column 2 \('b'\): 'oops' is not a number"),
        (CLEAN.replace("-2", "1_0"), "'1_0' is not a number"),
        (CLEAN.replace("-2", "inf"), "'inf' is not a number"),
        (CLEAN.replace("NA", ""), "row 3, column 3 .*label is empty"),
        (CLEAN.replace("NA", "NA,1"), "row 3 has 4 cells, but 3"),
        (CLEAN.replace("007", '"007').replace("NA", 'NA"'), "row 2, .*opens a quote"),
        (CLEAN.replace("label", "kind"), "labels with label='kind'"),
        ("a b c\n1 2 3\n4 6\n7 8 9\n", "row 3 ends after 2 of 3 cells"),
        ("a,b,c\n1,2,3.5\n4,5,6.5\n7,8", "row 4 ends after 2 of 3 cells"),
        ("1,2\n1,2,3,4,5\n1,2,3,4,5\n", "row 1 ends after 2 of 5 cells"),
        ('a,b\n"1,234",5\n', "decimals or thousands"),
        ("a;b\n1.25;5,5\n", "'5,5' is not a number with decimal='.'"),
        ('a,b\n1,"2\n3,4\n', "row 2 opens a quote that is never closed"),
        ("a,class,target\n1,2,3\n", "could each be the label"),
        (",".join("7" * 785), "label=0 for the first"),
        (CLEAN.replace("label", "label\nm,kg,"), "row 2 has no numbers: 'm', 'kg'. If it is units"),
        (CLEAN + "Source: a survey\n", "row 5 has no numbers: 'Source: a survey'"),
        ("a,b,label\n", "no rows"),
        ("\n", "empty"),
    ],
    ids=lambda value: value[:24],
)
def test_faults_are_placed(load, text, message):
    with pytest.raises(ValueError, match=message):
        load(text)


@pytest.mark.parametrize("blank", ["", "NA", "nan", "?", " #N/A "])
@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ".")])
def test_words_and_holes(load, blank, separator, mark):
    rows = "town|wet|depth\nBath|TRUE|1.5\n_|False|2.5\nNone|_|4\nBath|true|_\n"
    data = load(rows.replace(".", mark).replace("|", separator).replace("_", blank), label=False)
    cells = [[cell if cell == cell else None for cell in row] for row in data.X_train]
    assert cells == [["Bath", 1, 1.5], [None, 0, 2.5], ["None", None, 4], ["Bath", 1, None]]
    assert "text in 'town'; 3 missing cells" in data.summary


def test_two_spellings_of_a_category_get_a_warning(load):
    with pytest.warns(UserWarning, match="'wet', 'yes' and 'Yes' count as two"):
        load("wet,depth\nyes,1\nno,2.5\nYes,3\nno,7\n", label=False)


def test_a_table_of_nothing_but_words(load):
    body = "red,round,good\nred,flat,bad\nblue,round,good\nblue,flat,bad\n" * 2
    named, bare = load("colour,shape,class\n" + body), load(body, label=-1)
    assert named.feature_names == ["colour", "shape"] and bare.feature_names is None
    assert named.X_train.tolist() == bare.X_train.tolist() and len(bare.X_train) == 8


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_encoding(load, encoding):
    with pytest.raises(ValueError, match="not utf-8 text.*encoding="):
        load(CLEAN.encode(encoding))
    assert load(CLEAN.encode(encoding), encoding=encoding).y_train.tolist() == Y


def test_like_matches_columns_by_name(load):
    model = SimpleNamespace(
        preparation_=load(CLEAN.replace("label", "kind"), label="kind").preparation
    )
    new = load("B,note,kind,a\n2,hello,12,1\n", like=model)
    assert (new.X_train.tolist(), new.y_train.tolist()) == ([[1, 2]], ["12"])
    for text in "b,a\n2,1\n", "1,2\n", "a,b,kind\n1,2,\n":
        new = load(text, like=model)
        assert (new.X_train.tolist(), new.y_train) == ([[1, 2]], None)
    assert load("1,2,007\n", like=model).y_train.tolist() == ["007"]
    with pytest.raises(ValueError, match="lacks columns .*'b'"):
        load("a,c\n1,2\n", like=model)
    with pytest.raises(ValueError, match="4 values, but the training rows had 2"):
        load("1,2,3,4\n", like=model)


def test_like_keeps_integer_labels_beside_a_new_word(load):
    train = load("a,label\n1,7\n2,8\n")
    assert load("a,label\n1,7\n2,other\n", like=train).y_train.tolist() == [7, "other"]


def test_a_table_of_pixels_is_images(load):
    digits = load_dataset("mnist-sample")
    frame = pd.DataFrame(digits.X_test[:20]).add_prefix("pixel").assign(label=digits.y_test[:20])
    data = load(frame.to_csv())
    assert (data.X_train.dtype, data.image_shape) == (np.uint8, (28, 28))
    assert np.array_equal(data.X_train, digits.X_test[:20])
    assert np.array_equal(data.y_train, digits.y_test[:20])


@quick
@given(
    rows=st.lists(
        st.tuples(
            st.floats(-1e9, 1e9), st.integers(-99, 99), st.sampled_from([*Y, "a b", "x;y", "1,5"])
        ),
        min_size=1,
        max_size=6,
    ),
    marks=st.sampled_from([",.", ";,", ";.", "\t.", " ."]),
    index=st.booleans(),
)
def test_reads_what_pandas_writes(tmp_path_factory, rows, marks, index):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    frame = pd.DataFrame(rows, columns=["a", "b", "label"])
    frame.to_csv(path, sep=marks[0], decimal=marks[1], index=index and marks[0] != " ")
    data = load_dataset(path)
    assert data.X_train.tolist() == [list(row[:2]) for row in rows]
    assert data.y_train.tolist() == [row[2] for row in rows]


@quick
@given(st.lists(st.sampled_from([*',;\t \n\n"#:\0', "1", "0", "2.5", "a", "label", "id"])))
def test_any_text_loads_or_gets_one_line(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("".join(pieces))
    try:
        cells = load_dataset(path).X_train.ravel()
        assert all(isinstance(cell, str) or not np.isinf(cell) for cell in cells)
    except ValueError as error:
        assert str(error).startswith(str(path)) and "\n" not in str(error)
