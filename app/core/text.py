"""How names, levels and labels are written and compared."""

import unicodedata
from collections.abc import Iterable, Sequence

from .errors import InvalidInputError, bad_option, listing, quote
from .types import Label

MOST_CHARACTERS = 1_000
"""Of a name or a level. A model repeats them in its terms, and an answer in each of its rows."""


def fold_text(text: str) -> str:
    """The form in which names and levels are compared."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def check_lengths(name: str, values: Iterable[str] = ()) -> None:
    """Of a column that a model uses, and of its levels or labels."""
    longest = max(values, key=len, default="")
    for text, what in ((name, "a name"), (longest, f"the value {quote(longest)},")):
        if len(text) > MOST_CHARACTERS:
            raise InvalidInputError(
                f"Column {quote(name)} has {what} of {len(text):,} characters, and the limit is "
                f"{MOST_CHARACTERS:,}. Shorten it, or leave the column out."
            )


def label_text(label: Label) -> str:
    """A value as a level: 10001.0 is `10001`, and True is `true`."""
    if isinstance(label, bool):
        return str(label).lower()
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def label_key(label: Label) -> str:
    return fold_text(label_text(label))


def order_labels(values: Sequence[Label], positive: Label | None) -> tuple[Label, Label]:
    """A yes-or-no target's two values, the positive one last."""
    if len(values) != 2:
        raise InvalidInputError(
            f"The logistic loss needs a target with exactly two values, but it has "
            f"{len(values):,}: {listing(values, 3)}. Use a yes-or-no target, or another loss."
        )
    keys = list(map(label_key, values))
    if positive is not None:
        if (wanted := label_key(positive)) not in keys:
            raise bad_option(f"positive_label must be {listing(values)}, not {quote(positive)}.")
        last = keys.index(wanted)
    elif any(isinstance(value, str) for value in values):
        last = int(keys[1] > keys[0])
    else:
        last = int(float(values[1]) > float(values[0]))
    return values[1 - last], values[last]
