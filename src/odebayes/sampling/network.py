"""A small neural network for regression, with its gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from odebayes.arrays import Floats

WIDTH = 128
BATCH = 128
RATE = 6e-3
DECAY = 0.01


@dataclass(frozen=True, eq=False)
class Network:
    """Two smooth hidden layers beside a linear map, in single precision.

    `layers` holds the weights and biases of the hidden layers, then those of the output layer,
    which reads the second hidden layer and the input.
    """

    layers: tuple[Floats, ...]

    @classmethod
    def train(
        cls, rng: np.random.Generator, x: Floats, y: Floats, weights: Floats, steps: int
    ) -> Self:
        """Weighted least squares by Adam. `x` is standardised, and `y` in units of equal weight."""
        x, y, weights = (a.astype(np.float32) for a in (x, y, weights / weights.mean()))
        size, outputs = x.shape[1], y.shape[1]
        shapes = [(size, WIDTH), (WIDTH,), (WIDTH, WIDTH), (WIDTH,), (WIDTH + size, outputs)]
        shapes.append((outputs,))
        flat, gradient, mean, square = np.zeros((4, sum(map(np.prod, shapes))), np.float32)
        layers, slopes = _views(flat, shapes), _views(gradient, shapes)
        w1, b1, w2, b2, w3, b3 = layers
        for matrix in (w1, w2):
            matrix[:] = rng.standard_normal(matrix.shape) / np.sqrt(len(matrix))
        linear = _least_squares(x, y, weights)
        w3[WIDTH:], b3[:] = linear[:-1], linear[-1]
        shrink = np.zeros_like(flat)
        for view in _views(shrink, shapes)[:3:2]:
            view[:] = DECAY

        for step in range(1, steps + 1):
            rows = rng.integers(len(x), size=BATCH)
            inputs = x[rows]
            first, first_slope = _activate(inputs @ w1 + b1)
            second, second_slope = _activate(first @ w2 + b2)
            features = np.hstack([second, inputs])
            error = features @ w3 + b3 - y[rows]
            # Points that are badly wrong pull no harder than those that are somewhat wrong.
            error *= (weights[rows] / np.sqrt(1 + np.vecdot(error, error)))[:, None]
            back_second = (error @ w3[:WIDTH].T) * second_slope
            back_first = (back_second @ w2.T) * first_slope
            pairs = ((inputs, back_first), (first, back_second), (features, error))
            for layer, (before, after) in enumerate(pairs):
                np.matmul(before.T, after, out=slopes[2 * layer])
                after.sum(axis=0, out=slopes[2 * layer + 1])
            mean += 0.1 * (gradient - mean)
            square += max(0.01, 1 / step) * (gradient**2 - square)
            rate = RATE * min(step / 100, 1 - step / steps)
            flat -= rate * (mean / (np.sqrt(square) + 1e-6) + shrink * flat)
        return cls(tuple(layer.copy() for layer in layers))

    def after(self, matrix: Floats) -> "Network":
        """The network of `x @ matrix`."""
        w1, b1, w2, b2, w3, b3 = self.layers
        layers = (matrix @ w1, b1, w2, b2, np.r_[w3[:WIDTH], matrix @ w3[WIDTH:]], b3)
        return Network(tuple(layer.astype(np.float32) for layer in layers))

    def __call__(self, x: Floats) -> tuple[Floats, Callable[[Floats], Floats]]:
        """The outputs, and the map from a gradient by them to the gradient by `x`."""
        w1, b1, w2, b2, w3, b3 = self.layers
        x = x.astype(np.float32)
        first, first_slope = _activate(x @ w1 + b1)
        second, second_slope = _activate(first @ w2 + b2)

        def pull_back(by_output: Floats) -> Floats:
            back = by_output @ w3.T
            hidden = (back[:, :WIDTH] * second_slope) @ w2.T * first_slope
            return hidden @ w1.T + back[:, WIDTH:]

        return second @ w3[:WIDTH] + x @ w3[WIDTH:] + b3, pull_back


def _activate(value: Floats) -> tuple[Floats, Floats]:
    """SiLU and its derivative."""
    gate = 0.5 + 0.5 * np.tanh(0.5 * value)
    output = value * gate
    return output, gate + output * (1 - gate)


def _views(flat: Floats, shapes: list) -> list[Floats]:
    parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes[:-1]]))
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _least_squares(x: Floats, y: Floats, weights: Floats) -> Floats:
    design = np.c_[x, np.ones(len(x))]
    weighted = design.T * weights
    return np.linalg.solve(weighted @ design + np.eye(len(weighted)), weighted @ y)
