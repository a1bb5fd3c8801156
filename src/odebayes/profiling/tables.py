"""Profiles in tables and words. `scales` holds each quantity's scale; tables are linear."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from odebayes.prediction.layout import moment
from odebayes.problem.scales import linear
from odebayes.profiling.profiles import IDENTIFIABLE, ProfileSet
from odebayes.wording import counted, listing


def tables_of(
    found: ProfileSet, labels: pd.Index, scales: Sequence[str], ids: Sequence[str]
) -> dict[str, pd.DataFrame]:
    return {
        "intervals": _intervals(found, labels, scales, ids),
        "sets": _sets(found, labels, scales),
        "curves": _curves(found, labels, scales),
    }


def _intervals(
    found: ProfileSet, labels: pd.Index, scales: Sequence[str], ids: Sequence[str]
) -> pd.DataFrame:
    rows = [
        {
            "estimate": float(linear(profile.estimate, scale)),
            "lower": float(linear(profile.pieces[0, 0], scale)),
            "upper": float(linear(profile.pieces[-1, 1], scale)),
            "verdict": profile.verdict,
            "pieces": len(profile.pieces),
            "trades_with": ", ".join(ids[index] for index in profile.partners),
            "held_by_bound_of": ", ".join(ids[index] for index in profile.walls),
            "without_prior": profile.without_prior.verdict if profile.without_prior else "",
            "complete": profile.complete,
        }
        for profile, scale in zip(found.profiles, scales, strict=True)
    ]
    return pd.DataFrame(rows, index=labels)


def _sets(found: ProfileSet, labels: pd.Index, scales: Sequence[str]) -> pd.DataFrame:
    pieces = [linear(p.pieces, scale) for p, scale in zip(found.profiles, scales, strict=True)]
    index = labels.repeat([len(piece) for piece in pieces])
    return pd.DataFrame(np.concatenate(pieces), index, ["lower", "upper"]).reset_index()


def _curves(found: ProfileSet, labels: pd.Index, scales: Sequence[str]) -> pd.DataFrame:
    values = [linear(p.positions, scale) for p, scale in zip(found.profiles, scales, strict=True)]
    chi2 = np.concatenate([2 * profile.rises for profile in found.profiles])
    index = labels.repeat([len(own) for own in values])
    return pd.DataFrame({"value": np.concatenate(values), "chi2": chi2}, index).reset_index()


def summary(found: ProfileSet, intervals: pd.DataFrame, noun: str) -> str:
    verdicts, count = intervals["verdict"], len(intervals)
    names = pd.Series(labels_of(intervals), verdicts.index)
    basis = "" if found.use_prior else " by the likelihood alone"
    sentences = [
        f"{(verdicts == IDENTIFIABLE).sum()} of {counted(count, noun)} "
        f"{'is' if count == 1 else 'are'} identifiable{basis} at {100 * found.level:g}%."
    ]
    groups = {str(v).capitalize(): verdicts == v for v in sorted(set(verdicts) - {IDENTIFIABLE})}
    groups["Confidence set in several pieces"] = intervals["pieces"] > 1
    groups["The profile could not be finished, so an end may be wrong"] = ~intervals["complete"]
    for title, rows in groups.items():
        if rows.any():
            sentences.append(f"{title}: {listing(names[rows], most=6)}.")
    return " ".join(sentences)


def is_closed(intervals: pd.DataFrame) -> pd.Series:
    """By row, whether the interval ends on both sides."""
    return np.isfinite(intervals[["lower", "upper"]]).all(axis=1)


def labels_of(intervals: pd.DataFrame) -> list[str]:
    if intervals.index.nlevels == 1:
        return list(intervals.index)
    several = intervals.index.get_level_values("condition").nunique() > 1
    return [
        f"{variable} at {moment(time)}" + (f" in {condition}" if several else "")
        for variable, condition, time in intervals.index
    ]
