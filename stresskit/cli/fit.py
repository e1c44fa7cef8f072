"""`stresskit fit`."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from stresskit.cli.console import note, say
from stresskit.cli.options import ReadFlags, refuse_to_overwrite, stated
from stresskit.errors import StresskitError
from stresskit.files import read_toml
from stresskit.registry import configure_generator


def fit(
    data: list[Path],
    /,
    *,
    out: Path,
    overwrite: bool = False,
    generator: str | None = None,
    library: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    as_of: str | None = None,
    horizon: int | None = None,
    seed: int | None = None,
    setting: Annotated[list[str] | None, Parameter(name="--set")] = None,
    reading: ReadFlags = None,
) -> None:
    """Fit a generator and save it as a model file.

    Parameters
    ----------
    data
        The history, in one file or several. Or a suite, for its data and its first generator.
    out
        The model file, such as model.safetensors.
    overwrite
        Replace that file even if it is not a model file.
    generator
        The generator's name; by default cvae. `stresskit plugins` lists them.
    library
        Files or folders of published scenarios.
    as_of
        The last period to fit on, such as 2019Q4.
    horizon
        The periods in a path; by default 13 quarters, 39 months or 4 years.
    seed
        By default 0.
    setting
        One of the generator's own settings, such as `--set lags=4`. May be repeated.
    """
    from stresskit.evaluation.attempts import answer_of, attempt
    from stresskit.generators.protocols import CanSave
    from stresskit.runs.inputs import read_inputs
    from stresskit.runs.suite import Sections, parse_suite
    from stresskit.workers import Workers

    file = data[0] if len(data) == 1 and data[0].suffix.lower() == ".toml" else None
    tables = read_toml(file) if file else {"data": {"history": data}}
    folder = file.parent if file else Path()
    written: dict[str, Any] = Sections.parse(tables, str(file)).model_dump() | {
        "validators": {},
        "reporters": {},
    }
    places = [path.resolve() for path in library] if library else None
    written["data"] |= stated(reading, library=places, as_of=as_of)
    written["run"] |= stated(horizon=horizon, seed=seed)
    suite = parse_suite(written, folder, file, [generator] if generator else ())
    key, model = next(iter(suite.generators.items()))
    configure_generator(model, suite.plugins[key], dict(map(parsed_setting, setting or ())))
    if not isinstance(model, CanSave):
        raise StresskitError(f"The generator {key!r} cannot be saved. Use it through `stresskit run`.")
    inputs = read_inputs(suite.data, folder, model.variables)
    refuse_to_overwrite(out, [file, *inputs.files])
    if out.is_file() and not overwrite and not _is_model_file(out):
        raise StresskitError(
            f"{out} exists, and is not a model file. Choose another name with --out, or pass --overwrite."
        )
    with Workers(progress=True) as workers:
        for _ in workers.track([key], f"Fitting {key}", 1):
            answer_of(attempt("fitting", lambda: model.fit(inputs.history, library=inputs.library)))
    answer_of(attempt("saving", lambda: model.save(out)))
    for line in (*inputs.notes, *model.notes_):
        note(line)
    periods = model.history_.index
    say(f"Fitted {key} to {len(model.variables_)} variables, {periods[0]} to {periods[-1]}, and wrote {out}.")
    say(f"Scenarios: {', '.join(model.scenarios_) or 'none; only the forecast'}.")


def _is_model_file(path: Path) -> bool:
    from stresskit.generators.model_file import read_model_file

    try:
        read_model_file(path)
    except StresskitError:
        return False
    return True


def parsed_setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise StresskitError(f"--set takes a key and its value, such as lags=4; got {text!r}.")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:  # The shell has taken the quotes off a word.
        return key.strip(), value.strip()
