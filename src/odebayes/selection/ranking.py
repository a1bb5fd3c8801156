"""Bayes factors, model probabilities, information criteria and likelihood ratio tests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import chdtrc, softmax

from odebayes.arguments import require_choice
from odebayes.errors import OdeBayesError

# Jeffreys' scale rises by half a decade of the Bayes factor.
GRADES = ("barely worth a mention", "substantial", "strong", "very strong", "decisive")
FIT_TOLERANCE = 0.05


@dataclass(frozen=True)
class Contender:
    """`log_likelihood` is the maximum, without priors."""

    log_evidence: float
    std_error: float
    reliable: bool
    log_likelihood: float
    parameters: int
    measurements: int
    quadrature_error: float = 0.0


@dataclass(frozen=True, eq=False)
class Ranking:
    """`models` has a row for each model, the most probable first. `bayes_factors` has one for each
    pair, the one with more evidence first, and `likelihood_ratio_tests` for each nested pair."""

    models: pd.DataFrame
    bayes_factors: pd.DataFrame
    likelihood_ratio_tests: pd.DataFrame

    @property
    def best(self) -> str:
        return str(self.models.index[0])

    @property
    def probabilities(self) -> pd.Series:
        return self.models["probability"]

    def log_bayes_factor(self, model: str, against: str) -> tuple[float, float]:
        """The natural log of the Bayes factor for `model`, and its standard error."""
        check_names([model, against], list(self.models.index))
        pair = self.models.loc[[model, against]]
        (one, other), errors = pair["log_evidence"], pair["std_error"]
        return float(one - other), float(np.hypot(*errors)) * (model != against)

    def bayes_factor(self, model: str, against: str) -> float:
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_bayes_factor(model, against)[0]))

    def about_best(self, misfit: str) -> str:
        return misfit and f"{self.best} is only the best of the models compared. {misfit}"

    @property
    def doubts(self) -> list[str]:
        unreliable = self.models.index[~self.models["reliable"]]
        tests = self.likelihood_ratio_tests
        return [f"The evidence of {name} is unreliable." for name in unreliable] + [
            f"{larger} fits worse than {smaller}, so it does not contain it, or its fit needs "
            "more starts."
            for smaller, larger in tests.loc[tests["p_value"].isna(), ["smaller", "larger"]].values
        ]

    @property
    def reliable(self) -> bool:
        return not self.doubts

    @property
    def verdict(self) -> str:
        model, against, _, log_factor, error, *_, grade = self.bayes_factors.iloc[0]
        if not np.isfinite(log_factor):
            return " ".join(["The models cannot be ranked.", *self.doubts])
        spread = f" ± {error:.2g}" if np.isfinite(error) else ""
        sentences = [
            f"The data favour {model} over {against} by a Bayes factor of "
            f"{written_factor(log_factor)} (log {log_factor:.2f}{spread}), which is {grade} on "
            "Jeffreys' scale."
        ]
        if log_factor < 1.96 * error:
            sentences.append("Their order is within the error.")
        if self.best != model:
            sentences.append(f"Given the prior probabilities, {self.best} is the most probable.")
        return " ".join(sentences + self.doubts)


def rank(
    contenders: Mapping[str, Contender],
    nested: Sequence[tuple[str, str]] = (),
    prior_probabilities: Mapping[str, float] | None = None,
) -> Ranking:
    """`nested` has pairs of a model and one that contains it. Errors count as independent."""
    table = pd.DataFrame(
        [vars(c) for c in contenders.values()], pd.Index([*contenders], name="model")
    )
    table = table.sort_values("log_evidence", ascending=False, kind="stable")
    priors = [prior_probabilities[name] if prior_probabilities else 1.0 for name in table.index]
    probability = softmax(table["log_evidence"].to_numpy() + np.log(priors))
    slopes = np.diag(probability) - np.outer(probability, probability)
    deviance = -2 * table["log_likelihood"]
    models = pd.DataFrame(
        {
            "log_evidence": table["log_evidence"],
            "std_error": table["std_error"],
            "probability": probability,
            "probability_error": np.linalg.norm(slopes * table["std_error"].to_numpy(), axis=1),
            "log_likelihood": table["log_likelihood"],
            "parameters": table["parameters"],
            "aic": deviance + 2 * table["parameters"],
            "bic": deviance + np.log(table["measurements"]) * table["parameters"],
            "reliable": table["reliable"],
        }
    ).sort_values("probability", ascending=False, kind="stable")
    factors = [_factor(a, b, contenders) for a, b in combinations(table.index, 2)]
    tests = [_ratio_test(smaller, larger, contenders) for smaller, larger in nested]
    columns = ["smaller", "larger", "statistic", "degrees_of_freedom", "p_value"]
    return Ranking(models, pd.DataFrame(factors), pd.DataFrame(tests, columns=columns))


def check_request(
    parameters: Mapping[str, int],
    nested: Sequence[tuple[str, str]],
    prior_probabilities: Mapping[str, float] | None,
) -> None:
    """Refuses what `rank` cannot do, from each model's number of parameters alone."""
    names = list(parameters)
    if len(names) < 2:
        raise OdeBayesError("A comparison needs at least two models.")
    for pair in nested:
        if isinstance(pair, str) or len(pair) != 2:
            raise OdeBayesError(f"Give each nested pair as (smaller, larger), not as {pair!r}.")
        check_names(pair, names)
        smaller, larger = pair
        if parameters[smaller] >= parameters[larger]:
            raise OdeBayesError(
                f"{smaller} cannot be nested in {larger}: they estimate {parameters[smaller]} and "
                f"{parameters[larger]} parameters. Name the smaller model first."
            )
    if prior_probabilities is not None:
        check_names(list(prior_probabilities), names)
        if not all(0 < prior_probabilities.get(name, 0) < np.inf for name in names):
            raise OdeBayesError(f"Give each of {', '.join(names)} a prior probability above zero.")


def check_names(given: Sequence[str], known: list[str]) -> None:
    for name in given:
        require_choice("model", name, known)


def jeffreys_grade(log_factor: float) -> str:
    """The strength of the evidence, for whichever model the natural log Bayes factor favours."""
    if np.isnan(log_factor):
        return "unknown"
    return GRADES[int(min(2 * abs(log_factor) / np.log(10), len(GRADES) - 1))]


def written_factor(log_factor: float) -> str:
    """Also for a factor beyond the range of floating point."""
    decades = log_factor / np.log(10)
    if 2 <= decades < 6:
        return f"{float(f'{10**decades:.3g}'):,.0f}"
    return f"{10**decades:.3g}" if abs(decades) < 300 else f"10^{decades:.0f}"


@np.errstate(over="ignore", invalid="ignore")
def _factor(model: str, against: str, contenders: Mapping[str, Contender]) -> dict[str, object]:
    one, other = contenders[model], contenders[against]
    log_factor = one.log_evidence - other.log_evidence
    error = np.hypot(one.std_error, other.std_error)
    return {
        "model": model,
        "against": against,
        "bayes_factor": np.exp(log_factor),
        "log_bayes_factor": log_factor,
        "std_error": error,
        "lower": np.exp(log_factor - 1.96 * error),
        "upper": np.exp(log_factor + 1.96 * error),
        "grade": jeffreys_grade(log_factor),
    }


def _ratio_test(smaller: str, larger: str, contenders: Mapping[str, Contender]) -> tuple:
    gain = contenders[larger].log_likelihood - contenders[smaller].log_likelihood
    freedom = contenders[larger].parameters - contenders[smaller].parameters
    p_value = chdtrc(freedom, max(2 * gain, 0)) if gain > -FIT_TOLERANCE else np.nan
    return smaller, larger, 2 * gain, freedom, p_value
