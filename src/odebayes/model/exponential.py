"""exp(A t) x for stacks of small matrices, each at many times.

Matrices act on row vectors here, so entry (j, i) is the rate from state j to state i. Only sums
and products are used. They are blind to repeated eigenvalues, carry a complex step, and, when no
rate between states is negative, keep the relative accuracy of every state however small it is.
"""

from functools import cache

import numpy as np

from odebayes.arrays import Floats

# Taylor terms beyond the longest path between two states, for a step of at most one over the rate.
_EXTRA_TERMS = 18
# Rounding errors grow with the number of steps. Past the error that a caller allows, by default
# the first, a wider and far slower number type is used. Past the second the solve has failed.
ROUNDING, FAIL_ERROR = 2e-9, 1e-5
_EPS, _WIDE_EPS = float(np.finfo(float).eps), float(np.finfo(np.longdouble).eps)
_WIDE_STEPS = min(FAIL_ERROR / _WIDE_EPS, 2.0**60)
# Eigenvalues below this share of the fastest rate belong to conserved totals.
_ZERO_RATE = 1e-12


def fastest_rate(matrices: Floats) -> Floats:
    """A bound on the spectral radius of |A| that, unlike a norm, hardly depends on units."""
    power = np.abs(matrices.real)
    for _ in range(3):
        power = power @ power
    return np.sqrt(np.sqrt(np.sqrt(power.reshape(len(power), -1).sum(axis=1))))


def propagate(
    terms: Floats, weights: Floats, initial: Floats, times: Floats, allowed: float = ROUNDING
) -> Floats:
    """(n, times, states) for the matrices `terms @ weights`; NaN where they are too stiff.

    `terms` is (n, terms), `weights` (terms, states²), `initial` (n, states) and `times` (n, times).
    """
    matrices = assemble(terms, weights, initial.shape[1])
    span = times.max(axis=1, initial=1e-100)
    pace = np.maximum(fastest_rate(matrices), 1 / span)
    steps = pace * span
    plain = steps * _EPS <= allowed
    if plain.all():
        return _ladder(matrices, initial, times, pace)
    states = np.full((*times.shape, initial.shape[1]), np.nan, matrices.dtype)
    if plain.any():
        states[plain] = _ladder(matrices[plain], initial[plain], times[plain], pace[plain])
    if (stiff := ~plain & (steps <= _WIDE_STEPS)).any():
        # Summed afresh: a slow loss beside a fast one on the diagonal has lost digits already.
        wide = assemble(terms[stiff] * np.longdouble(1), weights, initial.shape[1])
        states[stiff] = _ladder(wide, initial[stiff], times[stiff], pace[stiff])
    return states


def settle(terms: Floats, weights: Floats, initial: Floats, allowed: float = ROUNDING) -> Floats:
    """(n, states): the limit in time, NaN where there is none.

    Waiting out the slowest decay, unlike solving A x = 0, keeps conserved totals and shows growth
    and oscillation.
    """
    size = initial.shape[1]
    matrices = assemble(terms.real, weights, size)
    rate = fastest_rate(matrices)
    matrices[~np.isfinite(rate)] = 0
    decays = np.abs(np.linalg.eigvals(matrices).real)
    rate = np.where(rate == 0, 1.0, rate)
    slowest = np.where(decays > _ZERO_RATE * rate[:, None], decays, rate[:, None]).min(axis=1)
    wait = (80 + 4 * size) / slowest
    states = propagate(terms, weights, initial, wait[:, None] * [1 / 64, 1 / 2, 1], allowed)
    peaks = np.abs(states.real).max(axis=1, keepdims=True)
    sizes = peaks + peaks @ np.abs(matrices) / rate[:, None, None]
    steps = rate * wait
    rounding = steps * np.where(steps * _EPS <= allowed, _EPS, _WIDE_EPS)
    change = np.abs((states[:, 2] - states[:, 1]).real)
    resting = (change <= 8 * size * rounding[:, None] * sizes[:, 0]).all(axis=1)
    return np.where(resting[:, None], states[:, 2], np.nan)


def assemble(terms: Floats, weights: Floats, size: int) -> Floats:
    # One product for each point: the rounding of a joint one would depend on the batch.
    return (np.ascontiguousarray(terms)[:, None] @ weights).reshape(len(terms), size, size)


def _ladder(matrices: Floats, initial: Floats, times: Floats, pace: Floats) -> Floats:
    """Each time is a fraction of a step, taken by Taylor's series, and a whole number of steps.

    Squaring gives the matrices of 1, 2, 4, ... steps, and the number's bits say which to apply.
    """
    count, size = initial.shape
    step = np.ldexp(1.0, -np.frexp(pace)[1])
    fraction, whole = np.modf(times / step[:, None])
    coefficients = _inverse_factorials(size + _EXTRA_TERMS, matrices.real.dtype)
    powers = _powers(matrices * step[:, None, None], len(coefficients))

    # The rows of the step's matrix, then the states at each time: one product advances them all.
    rows = np.empty((count, size + times.shape[1], size), matrices.dtype)
    leap = rows[:, :size]
    leap[:] = (coefficients @ powers.reshape(count, -1, size * size)).reshape(leap.shape)
    series = (initial[:, None, None] @ powers)[:, :, 0] * coefficients[:, None]
    rows[:, size:] = _scalar_powers(fraction, len(coefficients)) @ series

    numbers = np.full(rows.shape[:2], -1)
    numbers[:, size:] = whole
    levels = int(whole.max()).bit_length()
    advanced = np.empty_like(rows)
    as_row = np.dtype((np.void, size * rows.itemsize))
    old, new = rows.view(as_row)[..., 0], advanced.view(as_row)[..., 0]
    for chosen in (numbers & (1 << np.arange(levels))[:, None, None]).astype(bool):
        np.matmul(rows, leap, out=advanced)
        np.putmask(old, chosen, new)
    return rows[:, size:]


def _powers(matrices: Floats, length: int) -> Floats:
    """(n, length, states, states): the powers from 0 on, whose number doubles with each product."""
    count, size, _ = matrices.shape
    powers = np.empty((count, length * size, size), matrices.dtype)
    powers[:, :size] = np.eye(size)
    powers[:, size : 2 * size] = matrices
    last = size
    while (more := min(last, (length - 1) * size - last)) > 0:
        end = last + size
        np.matmul(
            powers[:, size : size + more], powers[:, last:end], out=powers[:, end : end + more]
        )
        last += more
    return powers.reshape(count, length, size, size)


def _scalar_powers(values: Floats, length: int) -> Floats:
    powers = np.empty((*values.shape, length))
    powers[..., 0] = 1
    powers[..., 1:] = values[..., None]
    return np.multiply.accumulate(powers, axis=-1, out=powers)


@cache
def _inverse_factorials(length: int, dtype: np.dtype) -> Floats:
    return 1 / np.cumprod(np.arange(length, dtype=dtype).clip(min=1))
