"""Plans the LU factorisation of 1 - γJ once, from where the Jacobian J can be nonzero.

The pivots are the diagonal's, so their choice depends on neither values nor units. They all tend
to 1 as the step γ shrinks, and the solver answers a failed factorisation with a shorter step.
"""

from collections.abc import Sequence
from dataclasses import dataclass

type Cell = tuple[int, int]

# Up to this many steps, the plan is quicker than KLU and short enough to compile.
_MOST_STEPS = 200_000


@dataclass(frozen=True)
class Elimination:
    """The factors are one array: a value for each of `sweeps`, then the diagonal."""

    # To solve, x[row] -= value * x[column] for each in turn, and then x *= diagonal.
    sweeps: Sequence[Cell] = ()
    # Where each entry of J goes.
    places: Sequence[int] = ()
    # (t, -1, -1) inverts a[t], (t, l, -1) is a[t] *= a[l], and (t, l, r) is a[t] -= a[l] * a[r].
    steps: Sequence[tuple[int, int, int]] = ()


def elimination_for(entries: Sequence[Cell], size: int) -> Elimination | None:
    """None if the factors fill in so much that a general solver is the better."""
    pivots = _pivots(entries, size)
    if pivots is None:
        return None
    above: dict[int, list[int]] = {pivot: [] for pivot, _, _ in pivots}
    for pivot, _, columns in pivots:
        for column in columns:
            above[column].append(pivot)
    lower = [(row, pivot) for pivot, rows, _ in pivots for row in rows]
    upper = [(row, pivot) for pivot in reversed(above) for row in above[pivot]]
    diagonal = [(state, state) for state in range(size)]
    place = {cell: index for index, cell in enumerate([*lower, *upper, *diagonal])}
    steps = []
    for pivot, rows, columns in pivots:
        inverse = place[pivot, pivot]
        steps.append((inverse, -1, -1))
        steps += [(place[row, pivot], inverse, -1) for row in (*rows, *above[pivot])]
        steps += [(place[i, j], place[i, pivot], place[pivot, j]) for j in columns for i in rows]
    return Elimination([*lower, *upper], [place[cell] for cell in entries], steps)


def _pivots(entries: Sequence[Cell], size: int) -> list[tuple[int, list[int], list[int]]] | None:
    """Markowitz's order: each pivot, with the rows below it and the columns to its right."""
    rows: dict[int, set[int]] = {state: set() for state in range(size)}
    columns: dict[int, set[int]] = {state: set() for state in range(size)}
    for row, column in entries:
        if row != column:
            rows[column].add(row)
            columns[row].add(column)
    pivots, steps = [], 0
    while rows:
        pivot = min(rows, key=lambda state: len(rows[state]) * len(columns[state]))
        below, right = rows.pop(pivot), columns.pop(pivot)
        steps += (len(below) + 1) * (len(right) + 1)
        if steps > _MOST_STEPS:
            return None
        for row in below:
            columns[row] = (columns[row] | right) - {row, pivot}
        for column in right:
            rows[column] = (rows[column] | below) - {column, pivot}
        pivots.append((pivot, sorted(below), sorted(right)))
    return pivots
