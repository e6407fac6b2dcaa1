"""The package keeps to one road for the data, and to estimators that are read in one sitting."""

import re

import pytest
from sklearn.neural_network import BernoulliRBM

from mnrbm import MixedNormRBM, load_dataset
from tools.chapters import ROOT

PACKAGE = ROOT / "mnrbm"
SOURCES = {
    path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8")
    for path in PACKAGE.rglob("*.py")
}
ASKS_THE_KIND = re.compile(
    r"""(data_kind_|encoder_?\.(kind|recipe)) (==|!=|in)|attr\(\w+, "(columns|length|data_kind)_"""
    r"|isinstance\(.*(Table|Count|Scaled)(Units|Encoder)|counts_words\("
)


def test_few_files_outside_inputs_ask_what_kind_the_data_is():
    asking = [name for name, text in SOURCES.items() if ASKS_THE_KIND.search(text)]
    assert 0 < len([name for name in asking if not name.startswith("inputs/")]) <= 6, asking


def test_modules_are_few_and_short():
    assert sum(name.startswith("estimators/") for name in SOURCES) <= 22
    assert {name for name, text in SOURCES.items() if text.count("\n") > 550} == set()


@pytest.mark.filterwarnings("ignore:.*flat")
@pytest.mark.parametrize("visible", ["pixels", "table", "counts"])
def test_an_rbm_shows_few_names_beyond_scikit_learns_and_each_is_documented(visible):
    X = load_dataset("mnist-sample", size=8).X_train[:20]
    ours = MixedNormRBM(2, n_iter=1, visible=visible).fit(X)
    known = {*dir(BernoulliRBM(2).fit(X / 255)), *ours.get_params()}
    names = {name for name in dir(ours) if name not in known and not name.startswith("_")}
    page = (ROOT / "book/reference/estimators.md").read_text(encoding="utf-8")
    documented = set(re.findall(r"\w+", page + MixedNormRBM.__doc__.partition("Attributes")[2]))
    assert len(names) <= 20 and names <= documented
