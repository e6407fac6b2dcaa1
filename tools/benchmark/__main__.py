"""Run the benchmark, and write its figures where the performance page reads them."""

import argparse
import contextlib
import io
import multiprocessing
from collections.abc import Callable
from functools import partial
from importlib import metadata
from typing import Any

import numpy as np

from mnrbm import DBNClassifier, MixedNormRBM, load_dataset
from mnrbm.backpropagation import pack
from mnrbm.energy import Array
from mnrbm.experiments.provenance import commit, hardware
from mnrbm.experiments.results import write_result
from mnrbm.experiments.studies.paper import ARCHITECTURES
from mnrbm.fitting.hardware import get_backend
from tools.benchmark import finetuning, inference, memory, pretraining, race, sparsity
from tools.benchmark.race import PLAIN_CHAINS
from tools.benchmark.timing import Share, Work, interleave
from tools.chapters import ROOT

N_ROWS, MAPPED_ROWS = 10_000, 600_000
NUMPY: dict[str, Any] = {"backend": "numpy", "precision": "float32"}
TORCH = NUMPY | {"backend": "torch"}
BFLOAT16: dict[str, Any] = TORCH | {"precision": "bfloat16"}


def ways() -> dict[str, dict[str, Any]]:
    """The backends and precisions that suit this processor."""
    backend: Any = get_backend("torch", precision="bfloat16")
    found = {"numpy": NUMPY, "torch": TORCH}
    return found if backend.is_emulated else found | {"bfloat16": BFLOAT16}


def products(floor: Callable[..., Work]) -> dict[str, Work]:
    """The bare products of each way."""
    return {
        f"{name}'s products": floor(
            xp := get_backend(way["backend"]).xp, getattr(xp, way["precision"])
        )
        for name, way in ways().items()
    }


def layer_times(X: Array, n_hidden: int, n_rounds: int) -> dict[str, Any]:
    few, ours = X[: N_ROWS // 10], partial(pretraining.ours, X, n_hidden)
    overlapping = MixedNormRBM(n_hidden, overlap=0.5, n_iter=5, random_state=0)
    contenders = products(partial(pretraining.floor, X, n_hidden))
    contenders |= {
        "five-epoch fit": Share(partial(overlapping.fit, X), 5),
        "persistent": ours(**PLAIN_CHAINS, learning_rate=0.01),
        "scikit-learn": Share(pretraining.scikit_learn(few, n_hidden), 0.1),
        "learnergy": Share(pretraining.learnergy(few, n_hidden), 0.1),
        "rbms": Share(pretraining.rbms_trainer(few, n_hidden)[0], 0.1),
        # Unclipped, these activations would be subnormal; the low rate keeps them there.
        "tiny activations": ours(hidden_bias=-95, learning_rate=1e-3),
    }
    if "bfloat16" not in ways():
        contenders["bfloat16, emulated"] = ours(**BFLOAT16)
    for name, settings in ways().items():
        contenders[name] = ours(**settings)
        contenders[f"{name}, 50% overlap"] = ours(overlap=0.5, **settings)
        contenders[f"{name}, no Numba"] = pretraining.without_numba(contenders[name])
    layouts = {
        name: pretraining.ours(X[: N_ROWS // 2], n_hidden, **settings)
        for name, settings in ARCHITECTURES.items()
    }
    one_step = {"n_gibbs_steps": 1, "persistent": False}
    units = {
        "binary, means": pretraining.ours(X[: N_ROWS // 2], n_hidden),
        "binary, drawn": pretraining.ours(X[: N_ROWS // 2], n_hidden, sample_visible=True),
        "gaussian": pretraining.ours(X[: N_ROWS // 2], n_hidden, visible="gaussian", **one_step),
    }
    return {
        "units": interleave(units, n_rounds, 0),
        "epoch": interleave(contenders, n_rounds),
        "layouts": interleave(layouts, n_rounds, 0),
    }


def finetuning_times(X: Array, y: Array, n_rounds: int) -> dict[str, Any]:
    model = DBNClassifier(rbm=MixedNormRBM(n_iter=3), n_top_iter=2, n_iter=0, random_state=0).fit(
        X, y
    )
    vector = pack(list(zip(model.coefs_, model.intercepts_, strict=True)))
    sizes, x, targets = [X.shape[1], *map(len, model.intercepts_)], X[:1000], np.eye(10)[y[:1000]]
    contenders, counts = {"floor": finetuning.floor(x, sizes, 5)}, {"floor": 5}
    for name in ("numpy", "torch"):
        contenders[name], counts[name] = finetuning.ours(vector, x, targets, sizes, name)
    contenders["adam's floor"], counts["adam's floor"] = finetuning.floor(x[:256], sizes, 10), 10
    for name, settings in ways().items():
        work = finetuning.adam(vector, x[:256], targets[:256], sizes, 10, **settings)
        contenders[f"adam, {name}"], counts[f"adam, {name}"] = work, 10
    seconds = interleave(contenders, n_rounds)
    return {name: [round(t / counts[name], 5) for t in times] for name, times in seconds.items()}


def inference_times(rbm: MixedNormRBM, X: Array, n_rounds: int) -> dict[str, Any]:
    contenders = inference.scores(rbm, X) | products(partial(inference.floor, rbm))
    for name, settings in ways().items():
        chains = inference.chains(rbm, X, **settings)
        contenders |= {f"{task}, {name}": work for task, work in chains.items()}
    return interleave(contenders, n_rounds)


def scaling_times(pixels: Array, n_rounds: int) -> dict[str, Any]:
    rbm, tenfold = MixedNormRBM(500, n_iter=1, random_state=0), np.tile(pixels, (10, 1))
    wide = MixedNormRBM(5000, n_iter=1, random_state=0)
    fits = {"1×": (rbm, pixels), "10×": (rbm, tenfold), "10× units": (wide, pixels)}
    return interleave({name: partial(m.fit, X) for name, (m, X) in fits.items()}, n_rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="timed rounds for each median")
    n_rounds = parser.parse_args().rounds
    data = load_dataset("mnist-sample")
    assert data.y_train is not None and data.X_test is not None
    pixels, y = np.resize(data.X_train, (N_ROWS, 784)), np.resize(data.y_train, N_ROWS)
    X = (pixels / 255).astype(np.float32)
    record: dict[str, Any] = {"rows": N_ROWS, "mapped_rows": MAPPED_ROWS, "commit": commit()}
    record["hardware"] = hardware() | {
        name: metadata.version(name) for name in ("torch", "numba", "learnergy", "rbms")
    }

    with multiprocessing.get_context("spawn").Pool(1) as pool:  # a process with nothing to reuse
        record["memory"] = pool.apply(memory.extra_memory, (pixels, MAPPED_ROWS))
    first = MixedNormRBM(500, n_iter=7, random_state=0).fit(X)
    with contextlib.redirect_stderr(io.StringIO()):  # a peer's progress bars
        record["layers"] = {
            "784→500": layer_times(X, 500, n_rounds),
            "500→2000": layer_times(first.transform(X), 2000, n_rounds),
        }
    record["finetuning"] = finetuning_times(X, y, n_rounds)
    # The chains of a machine that CD-1 trained leave the digits, so it is no model of them.
    generative = MixedNormRBM(500, persistent=True, n_iter=10, random_state=0).fit(X)
    record["inference"] = inference_times(generative, X, n_rounds)
    record["time_in_loops"] = {
        "the paper's recipe": sparsity.time_in_loops(pretraining.ours(X, 500)),
        "CD-1, sampled": sparsity.time_in_loops(pretraining.ours(X, 500, sample_visible=True)),
    } | {
        task: sparsity.time_in_loops(work) for task, work in inference.chains(generative, X).items()
    }
    record["by_strength"] = sparsity.by_strength(data, n_rounds)
    record["drawn"] = sparsity.drawn_chains(X, n_rounds)
    record["sparse_rows"] = sparsity.sparse_rows(n_rounds)
    record["race"] = race.trials(X[: len(data.X_train)], np.divide(data.X_test, 255))
    record["scaling"] = scaling_times(data.X_train, n_rounds)

    kernel = str(record["hardware"]["blas_kernel"] or record["hardware"]["blas"]).lower()
    path = ROOT / "book/results/benchmark" / f"{kernel}{'-bfloat16' * ('bfloat16' in ways())}.json"
    write_result(path, record)
    for layer, times in record["layers"].items():
        for name, seconds in times["epoch"].items():
            ratio = np.median(np.divide(seconds, times["epoch"]["numpy's products"]))
            print(f"{layer:9} {name:22} {np.median(seconds):6.3f} s  {ratio:5.2f} × the floor")
    print(f"All figures are in {path.relative_to(ROOT)}, and on the book's performance page.")


if __name__ == "__main__":
    main()
