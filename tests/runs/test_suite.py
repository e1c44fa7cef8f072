import tomllib
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stresskit import StresskitError, registry
from stresskit.runs.suite import DEFAULT_GENERATORS, Sections, read_suite

EXAMPLE = """
[data]
history = "history.csv"
library = ["fed/2025"]

[run]
seed = 7

[variables."Unemployment rate"]
role = "unemployment"

[generators.ar]
horizon = 9
[generators.var]
[generators.long_var]
plugin = "var"
lags = 4

[validators.backtest]
[reporters.html]
"""


def parse(text, *generators):
    return read_suite(tomllib.loads(text), generators)


def test_left_out_sections_mean_the_defaults():
    suite = read_suite()
    assert tuple(suite.generators) == DEFAULT_GENERATORS
    assert list(suite.validators) == registry.built_in("validator")
    assert list(suite.reporters) == registry.built_in("reporter")
    assert parse("[validators]\n[reporters]").validators == {}


def test_generators_get_their_own_and_the_shared_settings():
    suite = parse(EXAMPLE)
    assert suite.plugins == {"ar": "ar", "var": "var", "long_var": "var"}
    assert suite.generators["long_var"].lags == 4 != suite.generators["var"].lags
    for generator in suite.generators.values():
        assert (generator.horizon, generator.random_state) == (9, 7)
        assert generator.variables == {"Unemployment rate": {"role": "unemployment"}}
    assert (list(suite.validators), list(suite.reporters)) == (["backtest"], ["html"])


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (["bvar"], ["bvar", "var", "long_var"]),
        (["long_var"], ["long_var", "var"]),
        (["bvar", "ar"], ["bvar", "ar", "var", "long_var"]),
    ],
)
def test_the_command_line_swaps_the_first_generator_and_nothing_else(names, keys):
    suite = parse(EXAMPLE, *names)
    assert list(suite.generators) == keys
    assert suite.generators["long_var"].lags == 4
    assert {generator.horizon for generator in suite.generators.values()} == {9}
    assert read_suite(suite.written).resolved() == suite.resolved()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[generator.var]", "Did you mean 'generators'"),
        ("[generators.bvr]", "Did you mean 'bvar'"),
        ("[generators.var]\nlag = 2", r"\[generators.var\].*Did you mean 'lags'"),
        ("[generators.mine]\nplugin = 3", "Unknown generator 3"),
        ("[generators]", "is empty"),
        ('[generators."../up"]\nplugin = "ar"', "cannot name"),
        ('[generators.ar]\n[generators.AR]\nplugin = "ar"', "case"),
        ("[generators.ar]\nhorizon = 4\n[generators.var]\nhorizon = 5", "horizons differ"),
        ("[validators.backtst]", "Did you mean 'backtest'"),
        ("[reporters.htm]", "Did you mean 'html'"),
        ("[data]\nhistroy = 'a.csv'", "Did you mean 'history'"),
        ("[run]\nhorizon = 100000", r"\[run\]: horizon"),
        ("[run]\nseed = true", "seed"),
        ("[model]\nframework = 'SR 26'", "framework"),
        ("generators = ['cvae']", "generators"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(StresskitError, match=message):
        parse(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    file, text = tmp_path / "suite.toml", EXAMPLE + '[model]\nowner = "Société, £ and € books"\n'
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    suite = read_suite(file)
    assert suite.folder == tmp_path
    assert suite.resolved() == parse(text).resolved()


def test_values_as_people_type_them():
    suite = parse("[data]\nas_of = 2019-12-31\nlibrary = 'fed'\n[model]\nversion = 2\ntier = 1")
    assert (suite.data.as_of, suite.data.library) == ("2019-12-31", ("fed",))
    assert (suite.model.version, suite.model.tier) == ("2", "1")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("suite.toml", b'[data]\nhistory = "C:\\Users\\me.csv"', "single quotes"),
        ("suite.toml", b"[run]\n[run]", "line 2"),
        ("suite.toml", bytes(range(256)), "not a TOML file"),
        ("history.csv", b"Date,GDP", "stresskit init"),
        ("absent.toml", None, "No such file"),
    ],
)
def test_an_unreadable_file_gets_its_cause(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(StresskitError, match=message):
        read_suite(tmp_path / name)


def keys_in(value):
    return (
        {*value, *(k for item in value.values() for k in keys_in(item))} if isinstance(value, dict) else set()
    )


@cache
def values_like_a_suites():
    words = st.sampled_from(sorted(keys_in(read_suite().resolved()))) | st.text(max_size=4)
    leaves = st.one_of(words, st.integers(), st.floats(), st.booleans(), st.dates(), st.times())
    return st.recursive(leaves, lambda v: st.lists(v, max_size=2) | st.dictionaries(words, v, max_size=2))


@settings(max_examples=300)
@given(st.data())
def test_any_change_to_a_suite_gives_a_suite_or_a_stresskit_error(data):
    tables = parse(EXAMPLE).resolved() | {"labels": {}, "design": {}}
    table = tables
    while isinstance(table[key := data.draw(st.sampled_from(list(table)))], dict) and table[key]:
        if data.draw(st.integers(0, 4)) == 0:
            break
        table = table[key]
    table[key] = data.draw(values_like_a_suites())
    with suppress(StresskitError):
        suite = read_suite(tables)
        assert list(suite.generators) == list(tables["generators"])
        assert suite.resolved().keys() <= Sections.model_fields.keys()


@given(st.integers(0, len(EXAMPLE)), st.integers(0, 8), st.binary(max_size=4))
def test_any_damage_to_a_file_gives_a_suite_or_a_stresskit_error(tmp_path_factory, place, length, noise):
    file = tmp_path_factory.getbasetemp() / "damaged.toml"
    file.write_bytes(EXAMPLE.encode()[:place] + noise + EXAMPLE.encode()[place + length :])
    with suppress(StresskitError):
        suite = read_suite(file)
        assert read_suite(suite.written).resolved() == suite.resolved()
