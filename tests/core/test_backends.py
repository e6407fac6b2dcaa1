"""PyTorch against NumPy, on the CPU and on any other device that is present."""

import pickle
import sys
from dataclasses import replace

import numpy as np
import pytest

from mnrbm import DBNClassifier, MixedNorm, MixedNormRBM, TargetSparsity, ring_groups
from mnrbm.backpropagation import cross_entropy, loss_and_gradient, sigmoid_network, unpack
from mnrbm.energy import Parameters
from mnrbm.engine.adam import FusedAdam
from mnrbm.engine.backends import NumpyBackend, TorchBackend
from mnrbm.engine.batches import LayerInput, Rows
from mnrbm.engine.chains import chains_at
from mnrbm.engine.epoch import working_copy
from mnrbm.engine.randomness import fill_uniform, random_stream
from mnrbm.engine.step import Workspace, step
from mnrbm.finetuning import fine_tune
from mnrbm.fitting.finetuning import Task
from mnrbm.fitting.hardware import get_backend
from mnrbm.fitting.penalties import steering
from mnrbm.training import Settings, initial_state

torch = pytest.importorskip("torch")
DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.mps.is_available()
NORM = MixedNorm(ring_groups(12, 4, 0.5), 12)
VARIANTS = [
    {},
    {"penalty_strength": 0},
    {"penalty_rule": "printed"},
    {"penalty_rule": "printed-descent", "penalty_step": "alternating"},
    {"n_gibbs_steps": 3, "sample_visible": True},
    {"persistent": True, "sample_visible": True, "batch_size": 7},
]


def start(backend, variant, hidden_bias=0.0):
    rng = np.random.default_rng(0)
    state = initial_state(np.zeros(9, np.float32), 12, 0.5, rng.random(9, np.float32), rng)
    state.theta.hidden_bias[:] += hidden_bias
    settings = replace(Settings(NORM.on(backend), batch_size=10), **variant)
    live = working_copy(state, settings, backend)
    return live, Workspace(10, settings.batch_size, live.theta, backend), settings


def backpropagate(vector, x, targets, sizes, backend):
    return loss_and_gradient(x, targets, sigmoid_network(unpack(vector, sizes), backend))


def feed_host_numbers(backend):
    def uniform(out, rng):
        numbers = np.empty(out.shape, np.float32)
        fill_uniform(numbers, rng)
        out[:] = backend.asarray(numbers)

    backend.uniform = uniform
    return backend


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_each_step_agrees_given_the_same_random_numbers(device, variant):
    backends = [feed_host_numbers(b) for b in (NumpyBackend(), get_backend("torch", device))]
    runs = [start(backend, variant) for backend in backends]
    for seed, x in enumerate(np.random.default_rng(1).random((5, 10, 9))):
        for backend, run in zip(backends, runs, strict=True):
            step(backend.asarray(x), *run, random_stream(seed), backend)
        for ours, theirs in zip(runs[0][0].theta, runs[1][0].theta, strict=True):
            assert np.allclose(ours, backends[1].to_numpy(theirs), atol=1e-6)


@pytest.mark.parametrize("device", DEVICES)
def test_the_fine_tuning_gradient_agrees(device):
    rng, other = np.random.default_rng(0), get_backend("torch", device)
    given = rng.normal(size=74), rng.random((7, 6)), np.eye(3)[rng.integers(0, 3, 7)]
    ours, theirs = (
        backpropagate(*map(b.asarray, given), [6, 5, 4, 3], b) for b in (NumpyBackend(), other)
    )
    assert np.isclose(ours[0], float(theirs[0]))
    assert np.allclose(ours[1], other.to_numpy(theirs[1]), atol=1e-6)


@pytest.mark.parametrize("solver", ["cg", "adam"])
@pytest.mark.parametrize("penalty", [None, TargetSparsity()])
def test_a_whole_fit_agrees_and_leaves_numpy_alone_in_the_model(small, solver, penalty):
    def fit(backend):
        rbm = MixedNormRBM(n_iter=2, backend=backend, penalty=penalty)
        model = DBNClassifier(
            (12, 8), rbm=rbm, solver=solver, n_iter=1, n_top_iter=1, batch_size=100
        )
        return model.set_params(random_state=0).fit(*small, validation_data=small)

    ours, theirs = fit("numpy"), fit("torch")
    assert np.allclose(ours.predict_proba(small[0]), theirs.predict_proba(small[0]), atol=2e-3)
    assert type(theirs.coefs_[0]) is type(theirs.dbn_.rbms_[0].components_) is np.ndarray
    assert b"torch._" not in pickle.dumps(theirs)


def test_the_path_for_remote_devices_trains_as_well(small, monkeypatch):
    """A device draws its own random numbers and keeps the data; here the CPU plays one."""
    settings = {"n_components": 30, "n_iter": 60, "random_state": 0}
    remote = get_backend("torch")
    remote.is_remote = True
    expected = MixedNormRBM(**settings).fit(small[0]).history_[-1]
    monkeypatch.setattr("mnrbm.fitting.hardware.get_backend", lambda *_: remote)
    first, second = (MixedNormRBM(**settings).fit(small[0]).history_[-1] for _ in range(2))
    assert first == second != expected
    assert first["reconstruction_error"] == pytest.approx(expected["reconstruction_error"], rel=0.2)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.slow
def test_no_batch_crosses_to_or_from_the_host(small, precision):
    """PyTorch's "meta" tensors hold no values, so any copy to the host raises an error."""
    backend = TorchBackend(torch, torch.device("meta"), precision)
    backend.uniform = lambda out, rng: out.uniform_()
    rows, rng = LayerInput(Rows(small[0][:, :9], (0, 255)), backend), random_stream(0)
    rows.keep_if_worthwhile()
    runs = [start(backend, variant) for variant in VARIANTS]
    live, work, settings = start(backend, {})
    epoch = steering(MixedNormRBM(12, target_activation=0.1), settings, backend, "fast")
    runs.append((live, work, epoch.__enter__()))  # only its end reads from the device
    chains = chains_at(
        np.zeros((3, 9)), Parameters(np.ones((9, 12)), np.ones(9), np.ones(12)), rng, backend
    )
    batches = Task(rows, np.eye(10)[small[1]], None, None).batches(150, rng)
    backend.asarray = None  # and from here on, any copy from the host does too
    for run, (_, x) in zip(runs, rows.batches(np.arange(300), 10), strict=False):
        step(x, *run, rng, backend)
        assert run[0].theta.weights.is_meta
    for part in chains.up, chains.down:
        part()
    assert backend.anneal(chains.p, chains.upward[1], 0.1, 0.2).is_meta
    network = sigmoid_network(unpack(backend.empty(90), [9, 4, 10]), backend)
    steps = enumerate([0.1, 0.1], start=1)
    adam = FusedAdam(backend.empty(2, 90), steps, (0.2, 0.2), rng, backend=backend)
    with pytest.raises(RuntimeError, match="meta"):  # the epoch's one read, of its mean loss
        fine_tune(network, batches, cross_entropy, adam)
    assert next(batches, None) is None


@pytest.mark.parametrize("name", ["numpy", "torch"])
@pytest.mark.parametrize("bias", [-44.0, -95.0])
def test_tiny_activations_make_no_subnormals(name, bias):
    def is_clean(array):
        size = np.abs(backend.to_numpy(array))
        return ((size == 0) | (size >= np.finfo(np.float32).tiny)).all()

    backend, rng = get_backend(name), random_stream(0)
    state, work, settings = start(backend, {}, hidden_bias=bias)
    step(backend.asarray(rng.random((10, 9))), state, work, settings, rng, backend)
    assert all(map(is_clean, [work.hidden, work.p * work.p, *state.velocity]))
    vector = np.concatenate(
        [np.ones(30), np.full(5, bias), np.ones(20), np.full(4, bias), rng.random(15)]
    )
    given = vector, rng.random((7, 6)), np.eye(3)[rng.integers(0, 3, 7)]
    assert is_clean(backpropagate(*map(backend.asarray, given), [6, 5, 4, 3], backend)[1])


def test_a_missing_extra_or_device_says_what_to_do(monkeypatch):
    for device in ["cuda:99", "toaster"]:
        with pytest.raises(ValueError, match="use device='cpu'"):
            get_backend("torch", device)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="pip install torch"):
        get_backend("torch")


@pytest.mark.parametrize("name", ["numpy", "torch"])
@pytest.mark.parametrize("overshoot", [1.0, 1.1])
def test_scaled_input_is_read_in_place_and_left_as_it_was(small, name, overshoot):
    X = (overshoot * small[0] / 255).astype(np.float32)
    backend, locked = get_backend(name), X.copy()
    locked.flags.writeable = False  # so this one is scaled a batch at a time
    rows = LayerInput(Rows(X, (0.0, 1.0)), backend)
    rows.keep_if_worthwhile()
    assert np.shares_memory(backend.to_numpy(rows[:5]), X) == (overshoot == 1)
    rbm = MixedNormRBM(n_iter=2, center=True, backend=name)
    model = DBNClassifier((12,), rbm=rbm, solver="adam", n_iter=2, random_state=0)
    direct, copied = (model.fit(rows, small[1]).coefs_[0] for rows in (X, locked))
    assert (direct == copied).all() and (locked == X).all()


@pytest.mark.parametrize("keep", [0, 0.5])
def test_the_product_for_apples_gpus_is_the_same_product(keep):
    torch = pytest.importorskip("torch")
    backend = TorchBackend(torch, torch.device("cpu"))
    backend.device = torch.device("mps")  # it takes that path, on tensors that stay on the CPU
    a, b, out = torch.rand(3, 4), torch.rand(4, 5), torch.rand(7, 3)[:5].T
    expected = keep * out + 0.3 * a @ b
    backend.product(a, b, out, 0.3, keep)
    assert torch.allclose(out, expected)
