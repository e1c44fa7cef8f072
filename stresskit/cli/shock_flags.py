"""The flags that state shocks, which `sample` and `responses` share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import stresskit
from stresskit.errors import StresskitError

if TYPE_CHECKING:
    from stresskit.shocks.narrative import Narrative


@dataclass(frozen=True, kw_only=True)
class _ShockFlags:
    shock: tuple[str, ...] = ()
    """Such as monetary=1, or oil=25,50,75 for a path. May be repeated."""
    narrative: str | None = None
    """rate_shock, oil_spike, housing_crash, sovereign_stress, tariff_war, or a TOML file like theirs."""
    policy: Literal["responds", "held"] | None = None
    """Whether the policy rate answers the shocks."""
    one_in: float | None = None
    """Scale the shocks to this severity, such as 100."""
    elasticities: Path | None = None
    """A table of your own responses to the one shock."""
    series: Path | None = None
    """Past values of the one shock, to estimate its responses from."""
    series_column: str | None = None
    """Which column of that file holds them."""


ShockFlags = Annotated[_ShockFlags | None, Parameter(name="*", group="Shocks", show_default=False)]


def stated_shocks(flags: ShockFlags, *named: str, moves_given: bool = False) -> Narrative | None:
    """`named` are further shocks or a narrative, as a command's own arguments give them."""
    from stresskit.shocks.narrative import is_narrative

    flags = flags or _ShockFlags()
    stories = [*filter(is_narrative, named), *filter(None, [flags.narrative])]
    texts = [*(text for text in named if text not in stories), *flags.shock]
    if not stories and not texts:
        if moves_given or flags != _ShockFlags():
            raise StresskitError("Those flags go with a shock. Add --shock or --narrative.")
        return None
    shocks = dict(_shock(text, needs_size=not named) for text in texts)
    if len(shocks) < len(texts) or len(stories) > 1:
        raise StresskitError("Give each shock once, and one narrative at most.")
    evidence = {"elasticities": flags.elasticities, "series": flags.series, "column": flags.series_column}
    if evidence := {key: value for key, value in evidence.items() if value is not None}:
        if len(shocks) != 1:
            raise StresskitError(
                "--elasticities and --series go with one --shock. For more, write a narrative."
            )
        shocks = {name: shock | evidence for name, shock in shocks.items()}
    return stresskit.narrative(
        stories[0] if stories else {},
        shocks=shocks,
        policy=flags.policy,
        one_in=flags.one_in,
        moves_given=moves_given or None,
    )


def _shock(text: str, needs_size: bool) -> tuple[str, dict[str, Any]]:
    name, equals, sizes = text.partition("=")
    if not equals and not needs_size:
        return name, {}
    try:
        path = [float(size.replace("−", "-").strip("[]% ")) for size in sizes.split(",")]
    except ValueError:
        raise StresskitError(
            f"Cannot read the shock {text!r}. Write it like monetary=1 or oil=25,50,75."
        ) from None
    return name.strip(), {"size": path if len(path) > 1 else path[0]}
