"""One column's kind, transform and bounds, from its name and its values together."""

import re
from typing import Any

from stresskit.data.inference.column_statistics import ColumnStatistics, Shape, shape_from_values
from stresskit.data.inference.names import Meaning
from stresskit.data.variables import Kind, Transform

Fields = dict[str, dict[str, Any]]
"""Column -> fields of its `Variable`, so far."""

_SAYS_RATE = re.compile(r"\b(rate|percent|bps?)\b")
_SAYS_LEVEL = re.compile(r"\b(index|level|bn|mn|billions?|millions?)\b(?!.*\bpercent\b)")
_HIGHEST_USUAL_UNEMPLOYMENT = 40
_PLAIN_FORMS: dict[str, Kind] = {"rate": "interest_rate", "growth": "growth_rate", "level": "level"}


def describe_column(meaning: Meaning, profile: ColumnStatistics, override: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Variable` that do not depend on other columns. They follow an overridden kind."""
    kind, transform = _shape(meaning, profile)
    if override.get("kind", kind) != kind:
        kind = override["kind"]
        transform = _default_transform(kind, profile)
    elif "kind" not in override and override.get("transform", transform) != transform:
        kind = _kind_for(override["transform"], kind)
    if override.get("base"):
        transform = "none"
    is_count = meaning.concept.form == "share" and not meaning.logarithm and not is_share(meaning, profile)
    category = None if is_count else meaning.concept.category
    return {
        "kind": kind,
        "transform": transform,
        "category": category,
        "seasonal": profile.seasonal,
    } | override


def is_share(meaning: Meaning, profile: ColumnStatistics) -> bool:
    """Whether the column is a percentage of a whole. "Unemployment" alone may be a head count."""
    if meaning.concept.form != "share" or meaning.logarithm or profile.low < 0:
        return False
    if meaning.concept.role and not meaning.is_stated and not _SAYS_RATE.search(meaning.words):
        return profile.high <= 100 and profile.size < _HIGHEST_USUAL_UNEMPLOYMENT
    return profile.high <= 10_000


def _shape(meaning: Meaning, profile: ColumnStatistics) -> Shape:
    form = meaning.concept.form
    if profile.low == profile.high:
        return _PLAIN_FORMS.get(form, "level"), "none"
    if form in _PLAIN_FORMS and not (form == "level" and abs(profile.drift) > 3):
        return _PLAIN_FORMS[form], "none"
    if form == "share":
        return ("level", "none") if is_share(meaning, profile) else shape_from_values(profile)
    if meaning.growth and not (profile.low > 0 and profile.drift > 4 and profile.moves_like_a_level):
        return "growth_rate", "none"
    if form == "positive":
        return ("positive_level", "log") if profile.low > 0 and not meaning.logarithm else ("level", "none")
    if form in ("quantity", "price"):
        return _level_or_growth(meaning, profile)
    kind, transform = shape_from_values(profile)
    if transform.startswith("log") and (meaning.logarithm or form == "level"):
        return ("trending_level", "difference") if kind == "trending_level" else ("level", "none")
    return kind, transform


def _level_or_growth(meaning: Meaning, profile: ColumnStatistics) -> Shape:
    price = meaning.concept.form == "price"
    is_level = (profile.low > 0 or profile.persistence > 0.8) if price else profile.moves_like_a_level
    is_level |= profile.low > 0 and profile.persistence > 0.88 and bool(_SAYS_LEVEL.search(meaning.words))
    # Output in dollars swings as a growth rate does, but no growth rate stays so high or moves so slowly.
    is_level |= (
        profile.low > 0
        and meaning.concept.category != "prices"
        and (profile.size > 40 or profile.persistence > 0.97)
    )
    # Profits can halve in a year, which output and consumer prices do not.
    is_level |= (
        meaning.concept.category in (None, "credit") and profile.stays_positive and profile.drift > 0.5
    )
    if not is_level and not meaning.logarithm:
        return "growth_rate", "none"
    if meaning.logarithm or profile.low <= 0 or (meaning.concept.role and profile.looks_logged):
        return "trending_level", "difference"
    return "trending_level", "log_difference"


def _default_transform(kind: Kind, profile: ColumnStatistics) -> Transform:
    if kind == "trending_level":
        return "log_difference" if profile.low > 0 else "difference"
    return "log" if kind == "positive_level" else "none"


def _kind_for(transform: Transform, inferred: Kind) -> Kind:
    if transform == "none":
        return "level" if inferred.endswith("_level") else inferred
    return "positive_level" if transform == "log" else "trending_level"


def bounds(
    meaning: Meaning, profile: ColumnStatistics, fields: dict[str, Any]
) -> tuple[float | None, float | None]:
    """The lower and the upper, once the column's unit is known."""
    kind, transform, point = fields["kind"], fields["transform"], fields["point"]
    if kind != "growth_rate" and is_share(meaning, profile):
        return None if transform.startswith("log") else 0.0, 100 * point
    if transform.startswith("log"):
        return None, None
    if (
        meaning.concept.form == "unknown"
        and not meaning.logarithm
        and kind != "growth_rate"
        and profile.stays_positive
    ):
        return 0.0, None
    if kind == "interest_rate":
        return _rate_floor(meaning, profile, point), None
    if meaning.concept.form == "positive" and profile.low >= 0 and kind == "level" and not meaning.logarithm:
        return 0.0, None
    return None, None


def _rate_floor(meaning: Meaning, profile: ColumnStatistics, point: float) -> float:
    if meaning.economy in ("us", "uk"):
        return 0.0 if profile.low >= 0 else profile.low - 0.25 * point
    if meaning.concept.form != "rate":  # only the values say that it is a rate, so leave more room
        return min(profile.low, 0.0) - float(profile.values.std())
    return min(-1.0 * point, profile.low - 0.5 * point)
