"""What two versions' descriptions show of whether one can stand in for the other."""

from ..core.data.features import OTHER
from ..core.errors import listing, quote
from ..core.families import family_of
from ..core.retraining.gate import NEWLY_POOR
from ..core.text import fold_text, label_key
from ..tables.parsing.units import needs_no_agreement, unit_key
from .description import Description


def mismatch(live: Description, new: Description) -> str | None:
    """Unless they take the same features, read alike, and give the same kind of answer."""
    before, after = ([f["name"] for f in model["features"]] for model in (live, new))
    if list(map(fold_text, before)) != list(map(fold_text, after)):
        return _other_features(before, after)
    for old, feature in zip(live["features"], new["features"], strict=True):
        name = quote(feature["name"])
        if old["type"] != feature["type"]:
            return f"{name} is a {feature['type']}, and in the live version a {old['type']}"
        if change := _other_unit(old.get("unit"), feature.get("unit")):
            return f"{name} {change}"
        was, now = (m.get("spelling", {}).get(f["name"]) for m, f in ((live, old), (new, feature)))
        if was and now and was != now:
            return f"it reads {name} with the {now}, and the live version with the {was}"
    if fold_text(live["target"]) != fold_text(new["target"]):
        return f"it predicts {quote(new['target'])}, and the live version {quote(live['target'])}"
    if "target_unit" in new and (
        change := _other_unit(live.get("target_unit"), new["target_unit"])
    ):
        return f"its target {change}"
    if _output(live) != _output(new):
        return f"it predicts {_output(new)}, and the live version {_output(live)}"
    if fold_text(live.get("exposure", "")) != fold_text(new.get("exposure", "")):
        was, now = (quote(m["exposure"]) if "exposure" in m else "none" for m in (live, new))
        return f"its exposure is {now}, and the live version's is {was}"
    return None


def _other_features(before: list[str], after: list[str]) -> str:
    old, new = set(map(fold_text, before)), set(map(fold_text, after))
    differences = {
        "lack": [name for name in before if fold_text(name) not in new],
        "add": [name for name in after if fold_text(name) not in old],
    }
    found = [f"{verb} {listing(names)}" for verb, names in differences.items() if names]
    how = " and ".join(found) or f"are in another order, {listing(after)}"
    return f"its features {how}, unlike the live version's"


def lost_levels(live: Description, new: Description) -> str | None:
    for old, feature in zip(live["features"], new["features"], strict=True):
        if lost := _lost_levels(old.get("levels", []), feature.get("levels", [])):
            return f"{quote(feature['name'])} has lost the levels {listing(lost)}"
    return None


def newly_poor(live: Description, new: Description) -> str | None:
    if _is_poor(new) and not _is_poor(live):
        return NEWLY_POOR
    return None


def _lost_levels(live: list[str], new: list[str]) -> list[str]:
    if not (unmatched := set(live).difference(new)):
        return []
    known = set(map(fold_text, new))
    return [] if OTHER in known else sorted(n for n in unmatched if fold_text(n) not in known)


def _other_unit(live: str | None, new: str | None) -> str | None:
    """Unless cells in the live version's unit would be read as they are now."""
    if live is None or (unit_key(live) == unit_key(new) if new else needs_no_agreement(live)):
        return None
    return f"is in {quote(new) if new else 'no unit'}, and in the live version in {quote(live)}"


def _output(model: Description) -> str:
    if "labels" in model:
        negative, positive = (quote(label_key(label)) for label in model["labels"])
        return f"the probability of {positive} against {negative}"
    return family_of(model["options"]["loss"], model["options"]).output


def _is_poor(model: Description) -> bool:
    return any(warning["code"] == "poor_fit" for warning in model["warnings"])
