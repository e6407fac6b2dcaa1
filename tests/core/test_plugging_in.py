"""A new kind of unit and a new model, defined here alone, and used by the whole package."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from mnrbm import DBN, MixedNormRBM, fit_resumable, load, sample, save
from mnrbm.cli import main
from mnrbm.fitting.loop import Phase
from mnrbm.registry import REGISTRY, register
from mnrbm.units.kinds import Kind

pytestmark = pytest.mark.filterwarnings("ignore:.*flat")


@register
class Bag(Kind):
    """Columns of counts, which are drawn together so that each row keeps its total."""

    name = "bag"

    def __init__(self, totals=(10,)):
        self.totals = totals

    def given(self, x):
        return Bag(x.sum(axis=1).round().astype(int))

    def respond(self, u):
        return np.resize(self.totals, len(u))[:, None] * softmax(u, axis=1)

    def draw(self, mean, rng):
        chances = mean.astype(float) / mean.sum(axis=1, keepdims=True, dtype=float)
        return rng.multinomial(np.resize(self.totals, len(mean)), chances).astype(mean.dtype)

    def base_bias(self, mean, n_rows):
        return np.log(mean + 1 / n_rows)

    @staticmethod
    def decode(mean, column):
        return mean[:, 0].round(3)


@register
class Prototypes(DBN):
    """A stack, and then two rounds of k-means on its codes. It samples from the centres."""

    def _phases(self, data):
        yield from super()._phases(data)
        codes = self.transform(data.X)
        self.centres_ = getattr(self, "centres_", codes[:2])

        def cluster(n_done, optimiser):
            nearest = self.distances(data.X).argmin(axis=1)
            self.centres_ = np.array([codes[nearest == k].mean(axis=0) for k in range(2)])
            return {}, None

        yield Phase(self, {"phase": "cluster"}, 2, cluster)

    def distances(self, X):
        return np.linalg.norm(self.transform(X)[:, None] - self.centres_, axis=2)

    def metrics(self, X, y=None):
        return {"distance_to_centre": float(self.distances(X).min(axis=1).mean())}

    def _sample_means(self, n_samples, start, rng, **chain):
        return self._visible_means(self.centres_[rng.integers(2, size=n_samples)])


rng = np.random.default_rng(0)
TOPICS = np.array([[0.45, 0.45, 0.05, 0.05], [0.05, 0.05, 0.45, 0.45]])
COUNTS = rng.multinomial(rng.integers(5, 16, 200), TOPICS[np.arange(200) % 2])
WORDS = pd.DataFrame(COUNTS, columns=["cat", "dog", "oak", "elm"])


def layer(**settings):
    usual = {"visible": "bag", "persistent": False, "n_iter": 30, "penalty_strength": 0}
    return MixedNormRBM(4, random_state=0, **usual | settings)


def unfitted():
    return Prototypes((4,), rbm=layer(), random_state=0)


@pytest.fixture(scope="module")
def model():
    return unfitted().fit(WORDS, validation_data=WORDS)


@pytest.mark.parametrize("visible", ["bag", Bag()])
@pytest.mark.parametrize("engine", ["plain", "fast"])
def test_the_kind_sees_each_row_in_training_and_in_sampling(engine, visible, monkeypatch):
    drawn, draw = [], Bag.draw
    monkeypatch.setattr(Bag, "draw", lambda *given: drawn.append(draw(*given)) or drawn[-1])
    rbm = layer(visible=visible, engine=engine, n_iter=1, sample_visible=True, batch_size=200)
    rbm.fit(COUNTS)
    assert sorted(drawn[0].sum(axis=1)) == sorted(COUNTS.sum(axis=1))
    for rows in rbm.gibbs(COUNTS), sample(rbm, start=COUNTS, n_steps=3):
        assert (rows.sum(axis=1) == COUNTS.sum(axis=1)).all()


def test_the_model_learns_and_sample_asks_it(model):
    assert abs(np.mean(model.distances(WORDS).argmin(axis=1) == np.arange(200) % 2) - 0.5) > 0.45
    made = sample(model, 50, probabilities=True, random_state=0).drop_duplicates()
    animals = sorted((made.cat + made.dog) / made.sum(axis=1))
    assert animals == pytest.approx([0.1, 0.9], abs=0.1)


def test_both_are_saved_and_resumed(model, tmp_path):
    save(model, tmp_path / "model")
    for _ in model.history_:
        resumed = fit_resumable(unfitted(), WORDS, None, tmp_path / "fit", callback=lambda _: True)
    for other in load(tmp_path / "model"), resumed:
        assert type(other) is Prototypes and (other.centres_ == model.centres_).all()
        assert sample(other, 5, random_state=0).equals(sample(model, 5, random_state=0))


def test_the_commands_and_the_report_ask_the_model(model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(model, "model.npz")
    WORDS.to_csv("words.csv", index=False)
    distance = model.metrics(WORDS)["distance_to_centre"]
    assert main(["evaluate", "model.npz", "words.csv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["distance_to_centre"] == pytest.approx(distance)
    assert main(["report", "model.npz", "words.csv"]) == 0
    page = (tmp_path / "model.html").read_text(encoding="utf-8")
    assert "A Prototypes with 4 inputs" in page and f"Distance to centre: {distance:.4g}" in page
    assert main(["train", "words.csv", "--visible", "bag", "--layers", "3", "--quiet"]) == 0
    assert load("model-2.npz").columns_[0]["kind"] == "bag"


@pytest.mark.parametrize(("kind", "message"), [(Prototypes, "Prototypes"), (Bag, "kind 'bag'")])
def test_a_program_that_lacks_a_definition_is_told_so(model, tmp_path, monkeypatch, kind, message):
    save(model, tmp_path / "model")
    monkeypatch.delitem(REGISTRY, f"{__name__}.{kind.__name__}")
    with pytest.raises(ValueError, match=f"{message}.* Import the module that registers it"):
        load(tmp_path / "model")


def test_a_score_that_needs_more_of_a_kind_names_the_method(model):
    with pytest.raises(NotImplementedError, match="values in Bag"):
        model.rbms_[0].score(WORDS)
