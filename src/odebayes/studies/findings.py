"""What a study finds: the published claims beside our results, and the sections behind them."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from odebayes.report.page import Section

THESIS = (
    "S. Hug, From low-dimensional model selection to high-dimensional inference "
    "(thesis, Technische Universität München, 2014)"
)
PAPER = (
    "A. Raue et al., Lessons learned from quantitative dynamical modeling in systems biology "
    "(PLoS ONE 8, e74335, 2013)"
)


@dataclass(frozen=True)
class Claim:
    """`agrees` is None where the run cannot decide. `why` is shown unless the claim agrees."""

    subject: str
    published: str
    ours: str
    agrees: bool | None
    why: str = ""

    @property
    def outcome(self) -> str:
        return "undecided" if self.agrees is None else "agrees" if self.agrees else "differs"

    @property
    def reason(self) -> str:
        return "" if self.agrees else self.why


@dataclass(frozen=True)
class Part:
    """A section of the report, and the claims that it settles.

    A section whose `reliable` is None, as for a method shown failing, never makes a study
    unreliable.
    """

    section: Section
    claims: Sequence[Claim] = ()


@dataclass(frozen=True, repr=False)
class Findings:
    name: str
    parts: Sequence[Part]
    simulated: bool
    report: Path

    @property
    def claims(self) -> pd.DataFrame:
        """By subject: what was published, our result, the outcome, and why they differ."""
        rows = {
            claim.subject: (claim.published, claim.ours, claim.outcome, claim.reason)
            for part in self.parts
            for claim in part.claims
        }
        table = pd.DataFrame.from_dict(
            rows, "index", columns=["published", "ours", "outcome", "why"]
        )
        return table.rename_axis("subject")

    @property
    def doubts(self) -> list[Section]:
        sections = (part.section for part in self.parts)
        return [s for s in sections if s.reliable is not None and not s.reliable]

    @property
    def reliable(self) -> bool:
        return not self.doubts

    def __repr__(self) -> str:
        lines = [f"Study {self.name} (simulated data)" if self.simulated else f"Study {self.name}"]
        for subject, claim in self.claims.iterrows():
            lines.append(f"\n{subject}: {claim['outcome']}")
            for key in ("published", "ours", "why"):
                lines += textwrap.TextWrapper(100, f"  {key:<11}", " " * 13).wrap(claim[key])
        lines += [f"\nUNRELIABLE: {section.title}. {section.verdict}" for section in self.doubts]
        return "\n".join(lines)
