"""Label smoothing in a fit, against PyTorch's loss and its Adam."""

import numpy as np
import pytest

from mnrbm import DBN, DBNClassifier, MixedNormRBM

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("way", [{}, {"backend": "torch"}])
@pytest.mark.parametrize("smoothing", [0, 0.3])
def test_a_fit_follows_adam_on_the_smoothed_loss(way, smoothing):
    X, y = np.random.default_rng(0).random((12, 5)), np.arange(12) % 3
    stack = DBN((4,), rbm=MixedNormRBM(n_iter=2, input_range=(0, 1)), random_state=0).fit(X)
    start, model = (
        DBNClassifier(
            rbm=MixedNormRBM(**way),
            pretrained=stack,
            solver="adam",
            n_iter=n_iter,
            learning_rate=0.05,
            learning_rate_schedule="constant",
            dropout=0,
            label_smoothing=smoothing,
            standardize=False,
            linear=False,
            early_stopping=False,
            random_state=0,
        ).fit(X, y)
        for n_iter in (0, 8)
    )
    weights, biases = (
        [torch.tensor(part, dtype=float, requires_grad=True) for part in parts]
        for parts in (start.coefs_, start.intercepts_)
    )
    optimiser = torch.optim.Adam(weights + biases, lr=0.05)
    for _ in range(8):
        optimiser.zero_grad()
        scores = torch.sigmoid(torch.tensor(X) @ weights[0] + biases[0]) @ weights[1] + biases[1]
        loss = torch.nn.functional.cross_entropy(scores, torch.tensor(y), label_smoothing=smoothing)
        loss.backward()
        optimiser.step()
    assert model.history_[-1]["loss"] == pytest.approx(loss.item(), rel=1e-4)
    for ours, theirs in zip(model.coefs_ + model.intercepts_, weights + biases, strict=True):
        assert np.allclose(ours, theirs.detach(), atol=1e-3)


def test_conjugate_gradient_comes_to_rest_at_the_smoothed_targets():
    X, y = np.tile(np.eye(4), (5, 1)), np.tile(np.arange(4), 5)
    model = DBNClassifier((8,), label_smoothing=0.2, n_iter=3, random_state=0).fit(X, y)
    assert np.allclose(model.predict_proba(np.eye(4)), 0.05 + 0.8 * np.eye(4), atol=0.01)


@pytest.mark.parametrize("share", [-0.1, 1, "10%"])
def test_a_share_must_be_below_1(share):
    with pytest.raises(ValueError, match="label_smoothing must be"):
        DBNClassifier((4,), label_smoothing=share).fit(np.eye(4), [0, 1, 0, 1])
