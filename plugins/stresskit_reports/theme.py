"""The colours and templates that the formats share."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from stresskit.api.reporters import style

COLOURS = {
    "ink": style.INK,
    "muted": style.MUTED,
    "rule": style.RULE,
    "grid": style.GRID,
    "navy": style.NAVY,
    "accent": style.PALETTE[0],
}

TONES = {
    "pass": {"ink": "#17663f", "fill": "#e4f3ea"},
    "warn": {"ink": "#8a5200", "fill": "#fdf1d8"},
    "fail": {"ink": "#a8231a", "fill": "#fbe6e3"},
    "error": {"ink": "#7a1f6b", "fill": "#f5e4f2"},
    "inconclusive": {"ink": "#2b527d", "fill": "#e5edf7"},
    "skipped": {"ink": "#525c67", "fill": "#edeff2"},
}


@cache
def template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("stresskit_reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(name, globals={"colours": COLOURS, "tones": TONES})
