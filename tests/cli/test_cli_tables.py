"""Tables with words and holes, from training to filled cells and outliers."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mnrbm import MixedNormRBM, RBMImputer, load, save

SMALL = "--units 20 --pretrain-epochs 100 --quiet"
rng = np.random.default_rng(0)
SITE = rng.choice(["east", "north", "south"], 200)
DEPTH = (30 * np.unique(SITE, return_inverse=True)[1] + rng.normal(40, 4, 200)).round()
WHOLE = pd.DataFrame(
    {
        "site": SITE,
        "depth": DEPTH,
        "flow": (DEPTH / 10 + rng.normal(0, 0.5, 200)).round(1),
        "wet": np.where(rng.random(200) < 0.5, "yes", "no"),
        "label": np.where(DEPTH > 60, "high", "low"),
    }
)
HOLES = (rng.random(WHOLE.shape) < 0.1) & (WHOLE.columns != "label")
HOLED = WHOLE.mask(HOLES)


@pytest.fixture(autouse=True)
def _wells(tmp_path):
    HOLED.to_csv(tmp_path / "wells.csv", index=False)


def table(result):
    assert result.status == 0, result.err
    return pd.read_csv(io.StringIO(result.out))


def kinds(path):
    return [column["kind"] for column in load(path).columns_]


@pytest.mark.parametrize("blank", ["", "NA", "?"])
def test_a_mixed_table_trains_with_no_flag(mnrbm, blank):
    HOLED.to_csv("wells.csv", index=False, na_rep=blank)
    status, out, err = mnrbm("train wells.csv TINY --json --out m.npz")
    assert status == 0 and "rows for: table" in err and f"{HOLES.sum()} missing cells" in err
    assert json.loads(out)["test_accuracy"] > 0.9
    assert kinds("m.npz") == ["categorical", "gaussian", "gaussian", "binary"]


@pytest.mark.parametrize("more", ["", "--unsupervised", "--label flow --ignore label"])
def test_every_command_takes_the_model(mnrbm, more):
    WHOLE.mask(HOLES & (WHOLE.columns != "flow")).to_csv("wells.csv", index=False)
    assert mnrbm(f"train wells.csv TINY --out m.npz {more}").status == 0
    assert np.isfinite(table(mnrbm("transform m.npz wells.csv")).unit_0).all()
    assert "NaN" not in mnrbm("evaluate m.npz wells.csv --json").out
    assert mnrbm("report m.npz wells.csv").status == 0
    assert "site = north" in Path("m.html").read_text()


def test_new_rows_may_be_reordered_and_have_new_categories_or_a_blank_column(mnrbm):
    mnrbm("train wells.csv TINY --out m.npz")
    new = WHOLE[:20].drop(columns="label")
    expected = load("m.npz").predict(new.assign(wet=None))
    for wet in "maybe", None:
        new.assign(wet=wet).iloc[:, ::-1].to_csv("new.csv", index=False)
        result = mnrbm("predict m.npz new.csv")
        assert table(result).prediction.tolist() == expected.tolist()
        assert ("'wet' has values that training never saw" in result.err) == bool(wet)


def test_kinds_by_name_and_by_position(mnrbm, refused):
    mnrbm("train wells.csv TINY --visible depth=categorical,-1=categorical --out m.npz")
    assert kinds("m.npz") == ["categorical", "categorical", "gaussian", "categorical"]
    assert "--visible table" in refused("train wells.csv TINY --visible binary")
    assert "--visible names the column 'deep'" in refused("train wells.csv --visible deep=binary")
    assert "not one of 'auto'" in refused("train wells.csv --visible depth=poisson")


def test_a_pretrained_stack_keeps_its_kinds(mnrbm):
    mnrbm("train wells.csv TINY --unsupervised --out d.npz")
    assert mnrbm("train wells.csv --pretrained d.npz --quiet --out m.npz").status == 0
    assert kinds("m.npz") == kinds("d.npz")


def test_impute_fills_the_holes_alone_and_can_be_repeated_from_its_model(mnrbm):
    result = mnrbm(f"impute wells.csv {SMALL} --save i.npz")
    filled = table(result).drop(columns="source_row")
    pd.testing.assert_frame_equal(filled.mask(HOLES), HOLED)
    assert (filled.depth - WHOLE.depth)[HOLES[:, 1]].std() < WHOLE.depth.std() / 2
    assert filled.notna().all(axis=None) and f"Filled {HOLES.sum()} cells" in result.err
    assert mnrbm("impute wells.csv --model i.npz").out == result.out
    draws = table(mnrbm("impute wells.csv --model i.npz --draws 3"))
    assert ((draws.groupby("source_row").depth.nunique() > 1) == HOLES[:, 1]).all()
    for command in "transform", "evaluate", "report":
        assert mnrbm(f"{command} i.npz wells.csv").status == 0


def test_impute_takes_an_imputer_that_was_fitted_to_a_frame(mnrbm):
    frame = HOLED.assign(wet=HOLED.wet.map({"yes": True, "no": False}), code=["01", "02"] * 100)
    save(imputer := RBMImputer(MixedNormRBM(5, n_iter=5), random_state=0).fit(frame), "i.npz")
    frame.to_csv("wells.csv", index=False)
    result, expected = mnrbm("impute wells.csv --model i.npz"), imputer.transform(frame)
    assert np.allclose(table(result).depth, expected.depth.round()) and "Warning" not in result.err
    assert (table(result).wet == expected.wet).all()


def test_impute_gives_back_every_column_and_every_known_cell_as_typed(mnrbm, refused):
    lines = [
        f"u{i};{['00501', '4+', '7'][i % 3]};{['TRUE', 'FALSE'][i % 2]};-{i},50;{10**17 + 7 * i**2}"
        for i in range(12)
    ]
    Path("t.csv").write_text("\n".join(["id;zip;wet;depth;big", *lines, "u12;;;;5"]))
    assert "--categories zip" in refused("impute t.csv")
    for flag in "--categories zip", "--visible zip=categorical":
        out = mnrbm(f"impute t.csv --units 4 --pretrain-epochs 3 {flag}").out
        _, *rows, last = csv.reader(io.StringIO(out))
        assert [";".join(row[1:]) for row in rows] == lines
        assert last[2] in ("00501", "4+", "7") and last[3] in ("TRUE", "FALSE")
        assert re.fullmatch(r"-\d+(,\d)?", last[4])


def test_outliers_names_the_row_and_the_column(mnrbm):
    HOLED.assign(flow=HOLED.flow.mask(HOLED.index == 7, 70)).to_csv("spoilt.csv", index=False)
    own = table(mnrbm(f"outliers wells.csv {SMALL} --contamination 5% --save o.npz"))
    assert (own.outlier == "yes").sum() == own.blame.notna().sum() == 10
    found = table(mnrbm("outliers spoilt.csv --model o.npz"))
    assert found.loc[found.oddness.idxmax(), ["row", "blame"]].tolist() == [8, "flow"]


@pytest.mark.parametrize("command", ["impute", "outliers"])
def test_they_resume_and_overwrite_nothing_but_their_own(mnrbm, refused, command):
    line = f"{command} wells.csv --units 4 --pretrain-epochs 3 --quiet"
    expected = mnrbm(line).out
    for _ in range(2):
        assert mnrbm(f"{line} --checkpoint c.npz --out o.csv").status == 0
        assert Path("o.csv").read_text() == expected
    assert "would overwrite wells.csv" in refused(f"{line} --out wells.csv")
    assert "--force" in refused(f"{line} --out train.csv")
    assert "--force" in refused(f"{line} --save o.csv")
    assert "both go to standard output" in refused(f"{line} --save -")
    assert "holds DBNClassifier" in refused(f"{command} wells.csv --model table.npz")
    assert "--units must be" in refused(f"{command} wells.csv --units 0")


def filled_cells(mnrbm, text, flags=""):
    Path("t.csv").write_text(text, encoding="utf-8")
    result = mnrbm(f"impute t.csv --units 2 --pretrain-epochs 3 --quiet {flags}")
    assert result.status == 0, result.err
    return list(csv.reader(io.StringIO(result.out)))[1:], result


def test_impute_reads_its_own_output_of_spaced_amounts(mnrbm):
    lines = [f"-{i} 356,69;{i % 4}" for i in range(1, 13)]
    rows, result = filled_cells(mnrbm, "\n".join(["amount;b", *lines, ";2"]))
    assert [";".join(row[1:]) for row in rows[:-1]] == lines
    again, _ = filled_cells(mnrbm, result.out, "--ignore source_row")
    assert [row[1:] for row in again] == rows


def test_a_fill_has_all_the_digits_of_its_column(mnrbm):
    lines = [f"{51.507351100 + i * i / 1e9:.9f},{10**12 + 37 * i * i}" for i in range(20)]
    rows, _ = filled_cells(mnrbm, "\n".join(["lat,big", *lines, f",{10**12}", "51.5073511,"]))
    assert 51.5073511 < float(rows[-2][1]) < 51.5073515 and len(rows[-2][1]) >= 11
    assert 10**12 < int(rows[-1][2]) < 10**12 + 37 * 400


def test_an_empty_row_is_filled_and_counted(mnrbm):
    lines = [f"{i % 5},{i * i}" for i in range(12)]
    rows, _ = filled_cells(mnrbm, "\n".join(["a,b", *lines[:3], ",", *lines[3:], ",", ""]))
    assert [row[0] for row in rows] == [*map(str, range(1, 14))] and all(rows[3])
    assert ",".join(rows[4][1:]) == lines[3]
    odd = table(mnrbm("outliers t.csv --units 2 --pretrain-epochs 3 --quiet"))
    assert odd.row.tolist() == [1, 2, 3, *range(5, 14)]


def test_a_country_code_can_be_kept(mnrbm):
    text = "\n".join(["land,b", *(f"{['NA', 'DE', 'FR'][i % 3]},{i % 5}" for i in range(12)), ",1"])
    assert "--missing" in filled_cells(mnrbm, text)[1].err
    rows, result = filled_cells(mnrbm, text, "--missing=")
    assert rows[0][1] == "NA" and "Filled 1 cells" in result.err


@pytest.mark.parametrize("name", ["label", "outcome"])
@pytest.mark.parametrize("flags", ["", "--draws 1", "--model saved.npz", "--no-label"])
def test_the_label_fills_no_other_cell_unless_it_is_asked_to(mnrbm, name, flags):
    rng = np.random.default_rng(0)
    y, gap = rng.integers(2, size=400), rng.random(400) < 0.5
    table = pd.DataFrame({"a": rng.normal(3 * y).round(2), "b": rng.normal(size=400).round(2)})
    table[name] = pd.Series(np.where(y, "ill", "well")).mask(~gap & (table.b > 1.5))
    table.assign(a=table.a.mask(gap)).to_csv("holes.csv", index=False)
    if "saved" in flags:
        mnrbm("impute holes.csv --units 8 --save saved.npz --no-label --quiet")
    status, _, err = mnrbm(f"impute holes.csv --units 8 --out filled.csv --quiet {flags}")
    filled, leaks = pd.read_csv("filled.csv"), flags == "--no-label"
    assert status == 0 and filled.notna().all(axis=None)
    assert (filled[name] == table[name])[table[name].notna()].all()
    assert (abs(np.corrcoef(filled.a[gap], y[gap])[0, 1]) > 0.2) == leaks
    assert (f"Took '{name}' for the label" in err) != leaks


def test_draws_are_limited(refused):
    assert "1000" in refused("impute holes.csv --draws 1001")
