from dataclasses import dataclass

import numpy as np
import pytest

from stresskit import Generator, registry
from stresskit.evaluation.results import Outcome
from stresskit.evaluation.validator import Validator
from stresskit.runs.document.reporter import Reporter
from stresskit.testing import check_generator, check_reporter, check_validator


@pytest.mark.parametrize("name", [n for n in registry.built_in("generator") if n not in ("files", "command")])
def test_built_in_generators_conform(name):
    check_generator(name)


@pytest.mark.parametrize("name", registry.built_in("validator"))
def test_built_in_validators_conform(name):
    assert check_validator(name).title


@pytest.mark.parametrize("name", registry.built_in("reporter"))
def test_built_in_reporters_conform(name):
    check_reporter(name)


@dataclass(eq=False, repr=False, kw_only=True)
class Flawed(Generator):
    flaw: str = ""
    scale: float = 1.0

    def _fit(self, training):
        self.scenarios_ = {}
        self.spread_ = np.random.default_rng().random() if self.flaw == "unseeded fit" else 1.0
        if self.flaw == "changes a setting":
            self.scale = 2.0

    def _simulate(self, n, start, scenario, rng):
        source = {"global": np.random, "own seed": np.random.default_rng(0)}.get(self.flaw, rng)
        return source.normal(0, self.spread_, (n, self.horizon_, start.states.shape[1]))

    def get_arrays(self):
        return {}

    def set_arrays(self, arrays):
        self.spread_ = 2.0 if self.flaw == "forgets" else 1.0


@pytest.mark.parametrize(
    ("flaw", "promise"),
    [
        ("global", "global random state"),
        ("own seed", "another seed"),
        ("unseeded fit", "a refit"),
        ("changes a setting", "must not change the settings"),
        ("forgets", "a loaded model"),
    ],
)
def test_a_flawed_generator_is_caught(flaw, promise):
    with pytest.raises(AssertionError, match=promise):
        check_generator(Flawed(flaw=flaw))


class FlawedValidator(Validator):
    title = purpose = method = "Flawed"
    flaw: str

    def check(self, context, generator):
        if self.flaw == "changes the paths":
            context.paths(generator).values.sort(axis=0)
        value = np.random.default_rng(None if self.flaw == "unseeded" else 0).random()
        return None if self.flaw == "no outcome" else Outcome(status="pass", summary=str(value))


@pytest.mark.parametrize(
    ("flaw", "promise"),
    [("changes the paths", "shared"), ("unseeded", "same outcome"), ("no outcome", "in place of an Outcome")],
)
def test_a_flawed_validator_is_caught(flaw, promise):
    with pytest.raises(AssertionError, match=promise):
        check_validator(FlawedValidator(flaw=flaw))


class Careless(Reporter):
    owns_up: bool

    def write(self, document, folder):
        (folder / "page.html").write_text(f"<h1>{document.title}</h1>", encoding="utf-8")
        return [folder / "page.html"] if self.owns_up else []


@pytest.mark.parametrize(("owns_up", "promise"), [(True, "text for markup"), (False, "return the files")])
def test_a_flawed_reporter_is_caught(owns_up, promise):
    with pytest.raises(AssertionError, match=promise):
        check_reporter(Careless(owns_up=owns_up))
