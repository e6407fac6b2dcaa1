"""bfloat16 products: near to float32, and refused or warned of where they would not help."""

import numpy as np
import pytest

from mnrbm import DBN, DBNClassifier, DBNRegressor, MixedNormRBM, load, sample, save
from mnrbm.engine import backends, compiled
from mnrbm.fitting import hardware

torch = pytest.importorskip("torch")
ROWS = np.random.default_rng(0).random((130, 12))
BFLOAT16 = {"backend": "torch", "precision": "bfloat16"}
pytestmark = pytest.mark.filterwarnings("ignore:This hardware has no bfloat16")


@pytest.fixture(params=[0, np.inf], ids=["compiled", "arrays"])
def _either_passes(request, monkeypatch):
    monkeypatch.setattr(compiled, "LEAST_WORK", request.param)


def rbm(**changes):
    settings = {"group_size": 4, "batch_size": 50, "n_iter": 2, "random_state": 0}
    settings["visible"] = "pixels"
    return MixedNormRBM(8, **settings | changes)


@pytest.mark.usefixtures("_either_passes")
@pytest.mark.parametrize(
    "variant",
    [{}, {"penalty_step": "alternating"}, {"center": True}, {"visible": "gaussian"}],
)
def test_training_moves_the_weights_as_in_float32(variant):
    start, exact = (rbm(n_iter=n, **variant).fit(ROWS).components_ for n in (0, 2))
    rounded = rbm(**variant, **BFLOAT16).fit(ROWS).components_
    assert 0 < np.linalg.norm(rounded - exact) < 0.1 * np.linalg.norm(exact - start)
    assert rounded.dtype == np.float32


@pytest.mark.usefixtures("_either_passes")
def test_steps_too_small_for_bfloat16_still_add_up():
    start, exact = (rbm(n_iter=n, learning_rate=1e-5).fit(ROWS).components_ for n in (0, 2))
    rounded = rbm(learning_rate=1e-5, **BFLOAT16).fit(ROWS).components_
    assert np.abs(exact - start).max() < 2**-9 * np.abs(start).mean()
    assert np.linalg.norm(rounded - exact) < 0.1 * np.linalg.norm(exact - start)


@pytest.mark.usefixtures("_either_passes")
@pytest.mark.parametrize("kind", [DBNClassifier, DBNRegressor])
def test_adam_follows_the_template_unless_told_and_conjugate_gradient_never_rounds(kind):
    stack = DBN((8, 6), rbm=rbm(**BFLOAT16), random_state=0).fit(ROWS)

    def tuned(**changes):
        model = kind(pretrained=stack, n_iter=2, batch_size=50, random_state=0, **changes)
        model.early_stopping = False
        return model.fit(ROWS, np.rint(ROWS[:, 0])).coefs_[0]

    auto, rounded, exact = (
        tuned(solver="adam", precision=p) for p in ("auto", *hardware.PRECISIONS[::-1])
    )
    assert (auto == rounded).all()
    assert (
        0
        < np.linalg.norm(rounded - exact)
        < 0.1 * np.linalg.norm(exact - stack.hidden_layers()[0][0])
    )
    assert (tuned(solver="cg") == tuned(solver="cg", precision="float32")).all()


def test_a_model_from_other_hardware_still_samples(tmp_path):
    save(rbm(**BFLOAT16).fit(ROWS).set_params(device="cuda:99"), tmp_path / "rbm.npz")
    model = load(tmp_path / "rbm.npz")
    drawn = sample(model, 3, n_steps=5, random_state=0)
    assert model.precision == "bfloat16"
    model.set_params(backend="numpy", device="cpu", precision="float32")
    assert (drawn == sample(model, 3, n_steps=5, random_state=0)).all()


@pytest.mark.parametrize(
    "model",
    [
        rbm(precision="bfloat16"),
        DBN((4,), rbm=rbm(precision="bfloat16")),
        DBNClassifier((4,), solver="adam", precision="bfloat16"),
    ],
)
def test_numpy_is_refused_with_the_cure(model):
    with pytest.raises(ValueError, match="NumPy has no bfloat16.*backend='torch'"):
        model.fit(ROWS, ROWS[:, 0] > 0.5)


@pytest.mark.parametrize("precision", ["float16", None, 16])
def test_another_precision_is_refused(precision):
    with pytest.raises(ValueError, match="precision must be 'float32' or 'bfloat16'"):
        rbm(backend="torch", precision=precision).fit(ROWS)


@pytest.mark.parametrize("is_native", [True, False])
def test_a_product_is_the_rounded_exact_one_on_any_hardware(monkeypatch, is_native):
    monkeypatch.setattr(backends, "has_fast_bfloat16", lambda *_: is_native)
    backend = hardware.get_backend("torch", precision="bfloat16")
    a, b = (torch.tensor(part).bfloat16() for part in (ROWS[:20], ROWS[20:50].T))
    exact = (a.double() @ b.double()).bfloat16().float()
    for out in torch.empty(20, 30), torch.empty(30, 20).T:
        backend.product(a.float(), b, out)
        assert (out == exact).float().mean() > 0.99  # float32 sums may tip a rounding


def test_hardware_that_emulates_it_gets_a_warning(monkeypatch):
    monkeypatch.setattr(backends.platform, "machine", lambda: "x86_64")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    with pytest.warns(UserWarning, match="no bfloat16 instructions.*slower"):
        rbm(**BFLOAT16).fit(ROWS)
    for capability, expected in {(7, 5): False, (8, 0): True}.items():
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _, c=capability: c)
        assert backends.has_fast_bfloat16(torch, torch.device("cuda")) == expected


def test_mps_needs_a_pytorch_that_can_sum_groups_there(monkeypatch):
    monkeypatch.setattr(torch, "__version__", "2.9.1+cpu")
    with pytest.raises(ValueError, match=r"needs PyTorch 2\.10 or later, and this is 2\.9\.1"):
        hardware.get_backend("torch", "mps")
