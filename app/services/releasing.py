"""Stores a draft, once the gate has judged it against the live version."""

import logging
from collections.abc import Callable
from contextlib import suppress

from ..core.errors import NotFoundError, UnavailableError
from ..core.model import Model
from ..core.retraining.gate import FEWEST_ROWS, judge
from ..core.retraining.rollbacks import Rejected
from ..registry.description import ModelView
from ..registry.document import Document
from ..registry.drafts import Draft, without_coefficients
from ..registry.names import ModelId
from ..registry.promotion import lost_levels, mismatch, newly_poor
from ..registry.repository import Origin, OvertakenError, Repository, Verdict
from .recipes import change_of_options

logger = logging.getLogger("slopewise")
Load = Callable[[ModelId], Document]


def release(
    repository: Repository, draft: Draft, origin: Origin, load: Load, last_seen: int = 0
) -> ModelView:
    """The judging takes no lock, so it is done again if another version goes live meanwhile."""
    while True:
        with suppress(OvertakenError):
            judged, verdict = _review(repository, draft, load)
            return repository.add(judged, origin, verdict, last_seen)


def _review(repository: Repository, draft: Draft, load: Load) -> tuple[Draft, Verdict | None]:
    if draft.promote is not None or not (found := repository.live_description(draft.name)):
        return draft, None
    version, text = found
    live, new = map(without_coefficients, (text, draft.description))
    if live["rows"] < FEWEST_ROWS:
        reason = mismatch(live, new) or lost_levels(live, new) or newly_poor(live, new)
        passed = f"the live version has under {FEWEST_ROWS} rows, and this one takes its requests"
        return draft, Verdict(version, not reason, reason or passed)
    if reason := mismatch(live, new):
        return draft, Verdict(version, False, reason)
    try:
        return _on_evidence(repository, ModelId(draft.name, version), draft, load)
    except NotFoundError:
        raise OvertakenError from None
    except UnavailableError:
        raise
    except Exception:
        logger.exception("the gate failed")  # The training must not be lost for that.
        return draft, Verdict(version, False, "the gate failed to judge it; the log says why")


def _on_evidence(
    repository: Repository, identity: ModelId, draft: Draft, load: Load
) -> tuple[Draft, Verdict]:
    live, (rolled_back, requests) = load(identity), repository.lessons(identity)
    rejected = []
    for version, job, target_mean in rolled_back:
        model = None
        with suppress(NotFoundError):
            model = load(identity._replace(version=version)).model
        model = model if model and _columns(model) == _columns(live.model) else None
        rejected.append(Rejected(version, job == draft.job, target_mean, model))
    change = change_of_options(live, draft.source)
    findings, carried, figures = judge(
        live.version, draft.version, draft.trial, change, requests, rejected
    )
    assert identity.version is not None
    if findings:
        return draft, Verdict(identity.version, False, "; and ".join(findings))
    passed = f"it passed the gate against version {identity.version}"
    verdict = Verdict(identity.version, True, f"{passed}: {figures}" if figures else passed)
    return draft.carrying(carried) if carried else draft, verdict


def _columns(model: Model) -> list[str]:
    return [feature.type for feature in model.features]
