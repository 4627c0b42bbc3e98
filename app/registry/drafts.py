"""A model that is ready to store, with the evidence that the gate needs of it."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec

from ..core.errors import counted, listing
from ..core.retraining.baseline import Trial, Version
from ..core.retraining.levels import Carried
from .description import carried_warnings, describe, in_brief
from .document import Document


@dataclass(frozen=True)
class Draft:
    name: str
    promote: bool | None
    description: str
    brief: str | None
    document: str
    """These three are JSON."""
    source: Document
    """What they were made from."""
    trial: Trial | None
    """None for an import."""

    @staticmethod
    def of(document: Document, promote: bool | None, trial: Trial | None = None) -> Draft:
        description = describe(document)
        brief = in_brief(description, document.model)
        return Draft(
            document.name,
            promote,
            _as_ascii(msgspec.json.encode(description)),
            brief and _as_ascii(msgspec.json.encode(brief)),
            _as_ascii(document.encode()),
            document,
            trial,
        )

    @property
    def version(self) -> Version:
        return self.source.version

    @property
    def event(self) -> Literal["trained", "imported"]:
        return "trained" if self.trial else "imported"

    @property
    def story(self) -> str:
        """For its history, which outlasts it."""
        provenance = self.source.provenance
        story = f"It is from {counted(self.version.rows, 'row')}"
        if data := provenance.data:
            story += f" of {listing(data['files'], 3) or 'JSON'}, with SHA-256 {data['sha256']}"
        return f"{story}. Note: {provenance.note}" if provenance.note else f"{story}."

    @property
    def job(self) -> str:
        """A digest that is the same for the same data and options."""
        data, asked = self.source.provenance.data, self.source.provenance.asked
        text = json.dumps([data["sha256"], asked], sort_keys=True) if data else self.description
        return hashlib.sha256(text.encode()).hexdigest()

    def carrying(self, carried: Carried) -> Draft:
        """The texts are patched, since making them anew is slow for a model of many levels."""
        own = {each.name: each.carried for each in self.source.model.features if each.carried}
        whole = {name: {**carried.get(name, {}), **own.get(name, {})} for name in carried | own}

        def warned(text: str) -> str:
            listed = msgspec.json.decode(_parts(text)["warnings"])
            others = [each for each in listed if each["code"] != "carried_over"]
            return _with(text, warnings=[*others, *carried_warnings(whole)])

        return replace(
            self,
            description=warned(self.description),
            brief=self.brief and warned(self.brief),
            document=_with(self.document, carried={k: list(v.items()) for k, v in whole.items()}),
        )


def _parts(text: str) -> dict[str, msgspec.Raw]:
    return msgspec.json.decode(text, type=dict[str, msgspec.Raw])


def _with(text: str, **changes: Any) -> str:
    return _as_ascii(msgspec.json.encode(_parts(text) | changes))


def without_coefficients(description: str) -> Any:
    """Of which there may be very many."""
    parts = _parts(description)
    return {key: msgspec.json.decode(part) for key, part in parts.items() if key != "coefficients"}


def _as_ascii(data: bytes) -> str:
    """Escaped, JSON fits a database of any encoding."""
    if (text := data.decode()).isascii():
        return text
    return re.sub(r"[^\0-\x7f]+", lambda found: json.dumps(found[0])[1:-1], text)
