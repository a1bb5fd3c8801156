"""The fewest sensitivity equations that give a course's tangents."""

from dataclasses import dataclass

import numpy as np

from odebayes.arrays import Floats, Indices
from odebayes.model.sizes import power_of_two


@dataclass(frozen=True)
class Directions:
    """The sensitivity equations of one course, and how they combine into the wanted tangents."""

    parameters: Indices
    scales: Floats  # (parameters,)
    initial: Floats  # (directions, states)
    combination: Floats  # (directions, d)


def directions(parameter_tangents: Floats, initial_tangents: Floats) -> Directions:
    """One equation for each parameter that moves, and one for start values that move alone."""
    count, width = parameter_tangents.shape
    moves = parameter_tangents != 0
    moving = np.flatnonzero(moves.any(axis=1))
    scales = np.ones(count)
    scales[moving] = power_of_two(np.abs(parameter_tangents[moving]).max(axis=1))
    combination = parameter_tangents[moving] / scales[moving, None]
    initial = np.zeros((len(moving), len(initial_tangents)))
    owned = moves[moving] & (moves[moving].sum(axis=1, keepdims=True) == 1)
    alone = []
    for column in np.flatnonzero(initial_tangents.any(axis=0)):
        if owned[:, column].any():
            direction = owned[:, column].argmax()
            initial[direction] = initial_tangents[:, column] / combination[direction, column]
        else:
            alone.append(column)
    return Directions(
        parameters=np.concatenate([moving, np.full(len(alone), count)]),
        scales=scales,
        initial=np.concatenate([initial, initial_tangents[:, alone].T]),
        combination=np.concatenate([combination, np.arange(width) == np.array(alone)[:, None]]),
    )
