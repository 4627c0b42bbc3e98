"""Which column is the target, which are features, and which have another part."""

from dataclasses import dataclass

from ...core.errors import bad_option, quote
from ...core.options import FitOptions
from ...core.selection.resolution import check_exposure_name
from ...core.text import fold_text
from ..options import ColumnOptions
from ..parsing.style import CLUSTER, EXPOSURE, WEIGHTS, Y
from ..table import Header
from .names import is_postcode


@dataclass(frozen=True)
class Roles:
    target: str
    weights: str | None
    features: list[str]
    named: set[str]
    categorical: set[str]
    ordered: set[str]
    """Those that an option treats as a number."""
    exposure: str | None
    cluster: str | None

    @property
    def outcomes(self) -> list[str]:
        return list(filter(None, [self.target, self.weights, self.exposure]))

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [*self.features, *self.outcomes, self.cluster])))


def role_key(header: Header, key: str, name: str | None) -> str | None:
    """JSON's own list of this key, or else the column of this name."""
    if key in header.names:
        return key
    return None if name is None else header.find(name, f"named as the {key.lower()}")


def outcome_keys(header: Header, target: str | None, weights: str | None) -> tuple[str, str | None]:
    """JSON's own lists if they are given, or else the columns of these names."""
    if Y not in header.names and target is None:
        raise bad_option("Give y, or name the column to predict in target.")
    target = Y if Y in header.names else header.find(target or "", "the target")
    if (weights := role_key(header, WEIGHTS, weights)) == target:
        raise bad_option("weights and target must be different columns.")
    return target, weights


def assign_roles(header: Header, options: ColumnOptions, fitting: FitOptions) -> Roles:
    formula = fitting.formula
    target, weights = outcome_keys(header, options.target, options.weights)
    exposure = role_key(header, EXPOSURE, options.exposure)
    cluster = role_key(header, CLUSTER, options.cluster)
    given = [header.find(name, "named in features") for name in options.features]
    categorical = {header.find(name, "named in categorical") for name in options.categorical}
    excluded = {fold_text(name) for name in options.exclude}
    for name in options.exclude:
        if fold_text(name) not in header.names:
            header.find(name, "named in exclude")
    outcome = {target, fold_text(options.target or "")}
    others = [key for key in header.keys if key not in (*outcome, weights, exposure)]
    others += (
        [exposure] if exposure and formula and exposure in map(fold_text, formula.names) else []
    )
    features = [key for key in given or others if key not in excluded]
    in_terms = {header.find(name, "named in terms") for name in formula.names} if formula else set()
    for broken, detail in (
        (outcome & in_terms, "is the target, so it cannot be in terms"),
        (outcome & {exposure, cluster}, "is the target, so it cannot be the exposure or cluster"),
        (categorical & {exposure}, "is the exposure, so it cannot be in categorical"),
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
    if exposure == EXPOSURE:
        check_exposure_name(header.names[EXPOSURE], features)
    named, postcodes = {*given, *categorical, *in_terms}, set(filter(is_postcode, features))
    ordered = {
        *fitting.directions,
        fold_text(fitting.order_by or ""),
        exposure or "",
        weights or "",
    }
    for term in formula.terms if formula else ():
        ordered |= {f.key for f in term.factors if term.kind == "trend" or not f.is_bare}
    categorical |= postcodes
    return Roles(target, weights, features, named, categorical, ordered, exposure, cluster)
