"""Which column is the target, which the weights, and which are features."""

from dataclasses import dataclass

from ...core.errors import bad_option, quote
from ...core.formula import Formula
from ...core.text import fold_text
from ..options import ColumnOptions
from ..parsing.style import WEIGHTS, Y
from ..table import Header
from .names import is_postcode


@dataclass(frozen=True)
class Roles:
    target: str
    weights: str | None
    features: list[str]
    named: set[str]
    categorical: set[str]

    @property
    def keys(self) -> list[str]:
        return [*self.features, self.target, *([self.weights] if self.weights else [])]


def outcome_keys(header: Header, target: str | None, weights: str | None) -> tuple[str, str | None]:
    """JSON's own lists if they are given, or else the columns of these names."""
    if Y not in header.names and target is None:
        raise bad_option("Give y, or name the column to predict in target.")
    target = Y if Y in header.names else header.find(target or "", "the target")
    if weights is not None:
        weights = header.find(weights, "named as the weights")
    if weights == target:
        raise bad_option("weights and target must be different columns.")
    return target, WEIGHTS if WEIGHTS in header.names else weights


def assign_roles(header: Header, options: ColumnOptions, formula: Formula | None) -> Roles:
    target, weights = outcome_keys(header, options.target, options.weights)
    given = [header.find(name, "named in features") for name in options.features]
    categorical = {header.find(name, "named in categorical") for name in options.categorical}
    excluded = {fold_text(name) for name in options.exclude}
    for name in options.exclude:
        if fold_text(name) not in header.names:
            header.find(name, "named in exclude")
    outcome = {target, fold_text(options.target or "")}
    others = [key for key in header.keys if key not in (*outcome, weights)]
    features = [key for key in given or others if key not in excluded]
    in_terms = {header.find(name, "named in terms") for name in formula.names} if formula else set()
    for broken, detail in (
        (outcome & in_terms, "is the target, so it cannot be in terms"),
        (in_terms.difference(features), "is in terms, but is not a feature"),
        (outcome.intersection(given), "is the target, so it cannot be in features"),
        (excluded.intersection([*given, target]), "is in exclude, but is also to be used"),
        (categorical.difference(features), "is in categorical, but is not a feature"),
        ({key for key in given if given.count(key) > 1}, "is in features twice"),
    ):
        if broken:
            raise bad_option(f"{quote(header.names[min(broken)])} {detail}. Remove it there.")
    if formula:
        features = [key for key in features if formula.auto or key in in_terms]
        categorical |= {term.keys[0] for term in formula.smooth if term.kind == "shrink"}
        categorical &= set(features)
    for key in features:
        header.check_usable(key)
    postcodes = set(filter(is_postcode, features))
    return Roles(
        target, weights, features, {*given, *categorical, *in_terms}, categorical | postcodes
    )
