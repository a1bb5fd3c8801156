"""A small neural network for regression, with its gradient."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from odebayes.arrays import Floats
from odebayes.tasks import generator

WIDTH = 128
BATCH = 128
RATE = 6e-3
DECAY = 0.01
# A long training is shared by two copies, whose weights are averaged this many times.
MEETINGS = 12
LEAST_SHARED_STEPS = 4000


@dataclass(frozen=True, eq=False)
class Network:
    """Two smooth hidden layers beside a linear map, in single precision.

    `layers` holds the weights and biases of the hidden layers, then those of the output layer,
    which reads the second hidden layer and the input.
    """

    layers: tuple[Floats, ...]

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


@dataclass(frozen=True, eq=False)
class Examples:
    """`x` is standardised, `y` is in units of equal weight, and the `weights` average 1."""

    x: Floats
    y: Floats
    weights: Floats

    def layers_in(self, flat: Floats) -> list[Floats]:
        """Views of the vector that holds all of a network's weights."""
        shapes = self._shapes()
        parts = np.split(flat, np.cumsum([np.prod(shape) for shape in shapes[:-1]]))
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    def zeros(self) -> Floats:
        return np.zeros(sum(map(np.prod, self._shapes())), np.float32)

    def _shapes(self) -> list[Any]:
        size, outputs = self.x.shape[1], self.y.shape[1]
        hidden = [(size, WIDTH), (WIDTH,), (WIDTH, WIDTH), (WIDTH,)]
        return [*hidden, (WIDTH + size, outputs), (outputs,)]


@dataclass(frozen=True, eq=False)
class Trainee:
    """All weights in one vector, and Adam's mean squares of their gradients."""

    flat: Floats
    square: Floats


@dataclass(frozen=True, eq=False)
class Stint:
    """The steps from `first` up to `last`, of `steps` in all."""

    trainee: Trainee
    first: int
    last: int
    steps: int
    stream: tuple[int, ...]


def train(
    examples: Examples, steps: int, stream: tuple[int, ...], run: Callable[..., list[Trainee]]
) -> Network:
    """Weighted least squares by Adam. `run(task, shared, items)` does the tasks."""
    trainee = _untrained(generator(*stream), examples)
    copies, meetings = (2, MEETINGS) if steps >= LEAST_SHARED_STEPS else (1, 1)
    steps //= copies
    for first, last in pairwise(np.linspace(1, steps, meetings + 1).astype(int).tolist()):
        stints = [Stint(trainee, first, last, steps, (*stream, first, i)) for i in range(copies)]
        done = run(practise, examples, stints)
        trainee = Trainee(*np.mean([(copy.flat, copy.square) for copy in done], axis=0))
    return Network(tuple(examples.layers_in(trainee.flat)))


def practise(examples: Examples, stint: Stint) -> Trainee:
    rng = generator(*stint.stream)
    flat, square = stint.trainee.flat.copy(), stint.trainee.square.copy()
    gradient, mean, shrink = examples.zeros(), examples.zeros(), examples.zeros()
    (w1, b1, w2, b2, w3, b3), slopes = examples.layers_in(flat), examples.layers_in(gradient)
    for hidden_weights in examples.layers_in(shrink)[:3:2]:
        hidden_weights[:] = DECAY
    for step in range(stint.first, stint.last):
        rows = rng.integers(len(examples.x), size=BATCH)
        inputs = examples.x[rows]
        first, first_slope = _activate(inputs @ w1 + b1)
        second, second_slope = _activate(first @ w2 + b2)
        features = np.hstack([second, inputs])
        error = features @ w3 + b3 - examples.y[rows]
        # Points that are badly wrong pull no harder than those that are somewhat wrong.
        error *= (examples.weights[rows] / np.sqrt(1 + np.vecdot(error, error)))[:, None]
        back_second = (error @ w3[:WIDTH].T) * second_slope
        back_first = (back_second @ w2.T) * first_slope
        pairs = ((inputs, back_first), (first, back_second), (features, error))
        for layer, (before, after) in enumerate(pairs):
            np.matmul(before.T, after, out=slopes[2 * layer])
            after.sum(axis=0, out=slopes[2 * layer + 1])
        mean += 0.1 * (gradient - mean)
        square += max(0.01, 1 / step) * (gradient**2 - square)
        rate = RATE * min(step / 100, 1 - step / stint.steps)
        flat -= rate * (mean / (np.sqrt(square) + 1e-6) + shrink * flat)
    return Trainee(flat, square)


def _untrained(rng: np.random.Generator, examples: Examples) -> Trainee:
    """Random hidden layers that count for nothing yet, beside the best linear map."""
    w1, _, w2, _, w3, b3 = examples.layers_in(flat := examples.zeros())
    for matrix in (w1, w2):
        matrix[:] = rng.standard_normal(matrix.shape) / np.sqrt(len(matrix))
    design = np.c_[examples.x, np.ones(len(examples.x))]
    weighted = design.T * examples.weights
    linear = np.linalg.solve(weighted @ design + np.eye(len(weighted)), weighted @ examples.y)
    w3[WIDTH:], b3[:] = linear[:-1], linear[-1]
    return Trainee(flat, examples.zeros())


def _activate(value: Floats) -> tuple[Floats, Floats]:
    """SiLU and its derivative."""
    gate = 0.5 + 0.5 * np.tanh(0.5 * value)
    output = value * gate
    return output, gate + output * (1 - gate)
