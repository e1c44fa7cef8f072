import pandas as pd
import pytest

from stresskit.data import embedded
from stresskit.data.inference import infer_variables
from stresskit.data.inference.translation import english_words
from stresskit.data.presets import glossary

US = embedded.us_history()
VALUES = {
    "unemployment": US["Unemployment rate"],
    "inflation": US["CPI inflation rate"],
    "output": 100 * (1 + US["Real GDP growth"] / 400).cumprod(),
}


def variable(name, values):
    return infer_variables(values.to_frame(name)).variables[0]


def cases(table):
    return [(name, expected) for expected, names in table.items() for name in names.split("|")]


@pytest.mark.parametrize(
    ("name", "role"),
    cases(
        {
            "unemployment": "失業率|Taxa de desemprego|U3|Taux de chômage|İşsizlik oranı|Уровень безработицы|"
            "실업률|城镇调查失业率|Stopa bezrobocia|LRHUTTTTDEQ156S|"
            "TXUR|Unemployment rate ; Persons|Unemployed, % of total",
            "inflation": "Inflación|Teuerungsrate|消費者物価上昇率|Enflasyon|Inflacja|Πληθωρισμός|Lạm phát",
            "output": "BIP real|PIB|実質GDP|Реальный ВВП|国内生产总值|rgdp|"
            "GDP (constant 2015 US$)|NY.GDP.MKTP.KD",
        }
    ),
)
def test_roles_in_other_languages_and_mnemonics(name, role):
    assert variable(name, VALUES[role]).role == role


@pytest.mark.parametrize(
    ("name", "like"),
    cases(
        {
            "output": "Government debt (% GDP)|Debt/GDP|credit_gdp|Dette publique (% du PIB)|"
            "政府債務(対GDP比)|GDP (current US$)|名目GDP|GDP per hour",
            "unemployment": "Unemployment (mn)|Unemployment ('000)|完全失業者(万人)|Arbeitslose|NAIRU",
            "inflation": "Inflation expectations|CPI energy|Wage inflation|Inflation target",
        }
    ),
)
def test_lookalikes_get_no_role(name, like):
    assert variable(name, VALUES[like]).role is None


@pytest.mark.parametrize(
    ("name", "category"),
    cases(
        {
            "short_rate": "Three-month Treasury yield|91-day bill yield|Yield 3M|Gilt yields 0.25|Leitzins|"
            "Taux d'intérêt à court terme|政策金利",
            "long_rate": "2-year yield|SONIA swap rates 10|10年国債利回り|"
            "Tipo de interés a 10 años|Langfristzins",
            "lending_rate": "30-year mortgage rate|Hypotheekrente",
            None: "Loss rate 1 year|Real interest rate",
        }
    ),
)
def test_a_rates_category_follows_its_maturity(name, category):
    assert variable(name, US["3-month Treasury rate"]).category == category


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["Texas unemployment rate", "Unemployment rate"], "Unemployment rate"),
        (["UK youth unemployment", "UK unemployment", "UK unemployment, Wales"], "UK unemployment"),
    ],
)
def test_the_whole_outranks_its_parts(names, chosen):
    variables = infer_variables(pd.DataFrame(dict.fromkeys(names, VALUES["unemployment"]))).variables
    assert [v.name for v in variables if v.role] == [chosen]


def test_a_level_outranks_its_own_growth():
    table = pd.DataFrame({"Real GDP growth": US["Real GDP growth"], "Real GDP": VALUES["output"]})
    assert [v.role for v in infer_variables(table).variables] == [None, "output"]


def test_no_phrase_of_the_glossary_is_hidden_by_another():
    hidden = {
        p: english_words(p.rstrip("*"))
        for p, english in glossary().items()
        if english_words(p.rstrip("*")) != english
    }
    assert hidden == {}
