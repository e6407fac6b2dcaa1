"""Stored results and checkpoints notice a change in a user's code, and nothing else about it."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from mnrbm import DBNClassifier, MixedNormRBM
from mnrbm.experiments import run_study, training
from mnrbm.groups.shapes import TargetSparsity, torus_groups
from mnrbm.store import checkpoints
from mnrbm.store.code import CODE
from mnrbm.store.identity import LEFT, describe, differences, identity
from mnrbm.store.released.arguments import without

X = np.random.default_rng(0).random((20, 6))
DATA = {"made-up": (X, None, X, None)}
SOURCE = """
import functools
from dataclasses import dataclass
import numpy as np
from mnrbm import MixedNormRBM
from mnrbm.contrastive_divergence import FreshChains
from mnrbm.markov_chains import BinaryUnits

POWER, OPTIONS, LOG, SEEN, calls = 2, {"gain": 1.5}, [], {}, 0

@functools.cache
def scale(n):
    return 1 if n in {"a", "b", "c"} or n < 1 else scale(n - 1) + 0

def unused():
    return 5

class Base:
    floor = 0.25
    def value(self, p):
        return np.sum(p**POWER, axis=1) + self.floor
    @property
    def gain(self):
        return OPTIONS["gain"]

@dataclass
class Penalty(Base):
    weight: float = 1.0
    def gradient(self, p):
        '''What it does.'''
        global calls
        calls += 1
        LOG.append(calls)
        SEEN[p.shape, calls] = True
        return np.clip(p, a_min=0, a_max=9) * scale(2) * self.gain

class Chains(FreshChains):
    @staticmethod
    def extra(a, b):
        return [a - b for _ in range(3)]

class Units(BinaryUnits):
    def extra(self, a, *, by=4):
        return a / by

def grouping(n, size):
    return np.arange(n) // size

class Machine(MixedNormRBM):
    def transform(self, X):
        return +super().transform(X)

model = MixedNormRBM(4, penalty=Penalty(), n_iter=2, random_state=0)
everything = Machine(penalty=Penalty(), sampler=Chains(1), visible=Units(), groups=grouping)
"""


def build(name, old="", new="", file="cell"):
    assert old in SOURCE
    scope = {"__name__": "__main__"}
    exec(compile(SOURCE.replace(old, new), file, "exec"), scope)
    return scope[name]


@pytest.mark.parametrize(
    ("old", "new", "owner"),
    [
        ("* scale(2)", "/ scale(2)", "Penalty"),
        ("a_min=0, a_max=9", "a_max=0, a_min=9", "Penalty"),
        ("+ self.floor", "- self.floor", "Penalty"),
        ("floor = 0.25", "floor = 0.5", "Penalty"),
        ("1) + 0", "1) - 0", "Penalty"),
        ("= 2, {", "= 3, {", "Penalty"),
        ("1.5}", "2.5}", "Penalty"),
        ("return OPTIONS", "return -OPTIONS", "Penalty"),
        ("a - b", "b - a", "Chains"),
        ("by=4", "by=5", "Units"),
        ("// size", "% size", "grouping"),
        ("+super", "-super", "Machine"),
    ],
)
def test_a_change_is_named(old, new, owner):
    before, after = describe(build("everything")), describe(build("everything", old, new))
    assert differences(before, after) == [f"the code of {owner}"]
    assert differences(without(before, CODE, LEFT), after) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\n\n# A remark.\n"),
        ("What it does.", "Better words."),
        ("return 5", "return 6"),
        ("a_min=0, ", "\n a_min=0,\n"),
        ("import numpy as np", "np = __import__('numpy')"),
    ],
)
def test_layout_is_no_change(old, new):
    assert describe(build("everything")) == describe(build("everything", old, new, "other.py"))


def test_a_new_process_agrees():
    code = f"{SOURCE}\nimport json, mnrbm.store.identity as i\n"
    code += "print(json.dumps(i.describe(everything)))"
    env = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=env)
    assert json.loads(printed) == describe(build("everything"))


@pytest.mark.parametrize("source", ["import aid\ndef f(n): {}", "def f(n): import aid; {}"])
def test_helpers_in_another_file_are_followed(tmp_path, monkeypatch, source):
    found = []
    for at, (used, unused) in enumerate(["++", "+-", "-+"]):
        (folder := tmp_path / str(at)).mkdir()
        (folder / "aid.py").write_text(f"def g(n): return {used}n\ndef h(n): return {unused}n")
        monkeypatch.syspath_prepend(folder)
        exec(source.format("return aid.g(n)"), scope := {})
        found.append(describe(scope["f"]))
        del sys.modules["aid"]
    assert found[0] == found[1] != found[2]


def test_our_code_and_a_librarys_are_not_digested():
    rbm = MixedNormRBM(penalty=TargetSparsity(0.1), groups=torus_groups)
    assert CODE not in str(describe([rbm, DBNClassifier(), LogisticRegression(), np.tanh]))


def test_a_study_and_a_checkpoint_refuse_other_code(tmp_path):
    def study(model):
        return run_study({"mine": model}, DATA, out=tmp_path)

    def fit(model):
        return checkpoints.fit_resumable(model, X, None, tmp_path / "fit.checkpoint")

    for run in study, fit:
        run(model := build("model"))
        run(model)  # though its counter, log and cache have grown
        run(build("model"))
        with pytest.raises(ValueError, match="the code of Penalty"):
            run(build("model", "* scale(2)", "/ scale(2)"))


def test_a_checkpoint_without_a_digest_is_carried_on(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        for module in training, checkpoints:
            patch.setattr(module, "identity", lambda *given: without(identity(*given), CODE, LEFT))
        history, _ = training.fit_timed(build("model"), X, None, None, tmp_path)
    again, path = training.fit_timed(build("model"), X, None, None, tmp_path)
    assert again == history and list(tmp_path.iterdir()) == [path]  # the very same seconds
