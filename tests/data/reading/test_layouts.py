"""The same few numbers, laid out as different publishers and people do it."""

import numpy as np
import pandas as pd
import pytest

from stresskit.errors import StresskitError

QUARTERS = ["2019Q3", "2019Q4", "2020Q1"]
GDP, JOBLESS = [1.5, -2.25, 3.0], [4.0, 4.5, 5.0]

BOTH = {
    "plain": "date,gdp,jobless\n2019Q3,1.5,4\n2019Q4,-2.25,4.5\n2020Q1,3,5",
    "any order": "gdp,jobless,date\n3,5,2020Q1\n1.5,4,2019Q3\n-2.25,4.5,2019Q4",
    "decimal commas": "Datum;gdp;jobless\n30.09.2019;1,5;4\n31.12.2019;-2,25;4,5\n31.03.2020;3;5",
    "ornaments": "date|gdp|jobless\n2019Q3|+1.5%|4 %\n2019Q4|(2.25%)|4.5*\n2020Q1|3%|5 (p)",
    "row numbers": ",date,gdp,jobless\n0,2019Q3,1.5,4\n1,2019Q4,-2.25,4.5\n2,2020Q1,3,5",
    "year and quarter": "year,quarter,gdp,jobless\n2019.0,3.0,1.5,4\n2019.0,4.0,-2.25,4.5\n2020.0,1.0,3,5",
    "year once": ",,gdp,jobless\n2019,Q3,1.5,4\n,Q4,-2.25,4.5\n2020,Q1,3,5",
    "year once in the same column": ",gdp,jobless\n2019 Q3,1.5,4\nQ4,-2.25,4.5\n2020 Q1,3,5",
    "year on a row of its own": "Period,gdp,jobless\n2019,,\nQ3,1.5,4\nQ4,-2.25,4.5\n2020,,\nQ1,3,5",
    "year, month and day": "Year,Month,Day,gdp,jobless\n2019,9,30,1.5,4\n2019,12,31,-2.25,4.5\n2020,3,31,3,5",
    "across": "series,2019Q3,2019Q4,2020Q1\ngdp,1.5,-2.25,3\njobless,4,4.5,5",
    "across under years": ",2019,,2020\n,Q3,Q4,Q1\ngdp,1.5,-2.25,3\njobless,4,4.5,5",
    "across with sections": """Key figures,,,,
        Indicator,Unit,Q3 2019,Q4 2019,Q1 2020
        Activity,,,,
        gdp,%,1.5,-2.25,3
        Labour market,,,,
        jobless,%,4,4.5,5
        Source: own work,,,,""",
    "long": """variable,date,value
        gdp,2019Q3,1.5
        jobless,2019Q3,4
        gdp,2019Q4,-2.25
        jobless,2019Q4,4.5
        gdp,2020Q1,3
        jobless,2020Q1,5""",
    "long with other words": """wann;was;Wert
        2019-07-01;gdp;1,5
        2019-10-01;gdp;-2,25
        2020-01-01;gdp;3
        2019-07-01;jobless;4
        2019-10-01;jobless;4,5
        2020-01-01;jobless;5""",
    "side by side": """Date,gdp,,Date,jobless
        2019-09-30,1.5,,2020-03-31,5
        2019-12-31,-2.25,,2019-12-31,4.5
        2020-03-31,3,,2019-09-30,4""",
    "titles and footers": """Quarterly figures
        March 2020
        Exported by:,someone

        ,Activity,Labour
        Date,gdp,jobless,Comment
        ,%,%
        2019Q3,1.5,4

        2019Q4,-2.25,4.5,revised
        Date,gdp,jobless,Comment
        2020Q1,3,5
        Average,0.75,4.5
        1) Provisional, see note 4""",
    "time as a unit": "date,gdp,jobless\n,Years,Months\n2019Q3,1.5,4\n2019Q4,-2.25,4.5\n2020Q1,3,5",
    "release dates": """period,released,gdp,jobless
        2019Q3,2019-11-15,1.5,4
        2019Q4,2020-02-14,-2.25,4.5
        2020Q1,2020-05-15,3,5""",
    "ONS": '''"Title","gdp","jobless"
        "CDID","IHYQ","MGSX"
        "PreUnit","",""
        "Unit","%","%"
        "Release Date","12-05-2020","19-05-2020"
        "Next release","30 June 2020","16 June 2020"
        "Important Notes","",""
        "2018","1.3","4.1"
        "2019","1.4","3.8"
        "2019 Q3","1.5","4"
        "2019 Q4","-2.25","4.5"
        "2020 Q1","3","5"
        "2020 JAN","","4.9"
        "2020 FEB","","5.3"''',
    "Reserve Bank of Australia": """H1 OUTPUT AND LABOUR
        Title,gdp,jobless
        Description,Growth of output,Share of the labour force
        Frequency,Quarterly,Quarterly
        Units,Per cent,Per cent

        Publication date,04-Jun-2020,04-Jun-2020
        Series ID,GGDP,GLFS
        Sep-2019,1.5,4
        Dec-2019,-2.25,4.5
        Mar-2020,3,5""",
    "World Bank DataBank": """Country,Series Name,Code,2019Q3 [2019Q3],2019Q4 [2019Q4],2020Q1 [2020Q1]
        Chile,gdp,NY.GDP,1.5,-2.25,3
        Chile,jobless,SL.UEM,4,4.5,5
        ,,,,,
        Last Updated: 07/01/2020,,,,,""",
    "Eurostat workbook": """Data extracted on 01/07/2020 10:00:00 from [ESTAT]
        Last updated:,09/06/2020 23:00

        TIME,2019-Q3,,2019-Q4,,2020-Q1,
        NA_ITEM (Labels),,,,,,
        gdp,1.5,,-2.25,p,3,p
        jobless,4,,4.5,,5,e

        Special value
        :,not available""",
    "Statistics Canada": """REF_DATE,GEO,Estimates,UOM,UOM_ID,VECTOR,COORDINATE,VALUE,STATUS,DECIMALS
        2019-07,Canada,gdp,Percent,239,v1,1.1,1.5,,1
        2019-07,Canada,jobless,Percent,239,v2,1.2,4,,1
        2019-10,Canada,gdp,Percent,239,v1,1.1,-2.25,,1
        2019-10,Canada,jobless,Percent,239,v2,1.2,4.5,,1
        2020-01,Canada,gdp,Percent,239,v1,1.1,3,E,1
        2020-01,Canada,jobless,Percent,239,v2,1.2,5,,1""",
    "OECD": """
        REF_AREA,Reference area,MEASURE,Measure,TIME_PERIOD,Time period,OBS_VALUE,Observation value,DECIMALS
        DEU,Germany,B1GQ,gdp,2020-Q1,,3,,1
        DEU,Germany,UNE,jobless,2019-Q4,,4.5,,1
        DEU,Germany,B1GQ,gdp,2019-Q3,,1.5,,1
        DEU,Germany,UNE,jobless,2019-Q3,,4,,1
        DEU,Germany,B1GQ,gdp,2019-Q4,,-2.25,,1
        DEU,Germany,UNE,jobless,2020-Q1,,5,,1""",
    "BIS": """
        FREQ:Frequency,TITLE:Title,UNIT_MULT:Multiplier,TIME_PERIOD:Time period,OBS_VALUE:Observation Value
        Q: Quarterly,gdp,0,2019-Q3,1.5
        Q: Quarterly,gdp,0,2019-Q4,-2.25
        Q: Quarterly,gdp,0,2020-Q1,3
        Q: Quarterly,jobless,0,2019-Q3,4
        Q: Quarterly,jobless,0,2019-Q4,4.5
        Q: Quarterly,jobless,0,2020-Q1,5""",
    "IMF": """Country Code,Indicator Name,Attribute,2019,2019Q3,2019Q4,2020Q1,Base Year
        134,gdp,Value,9,1.5,-2.25,3,2010
        134,jobless,Value,9,4,4.5,5,""",
    "forecast column": """date,gdp,jobless,type
        2019Q3,1.5,4,actual
        2019Q4,-2.25,4.5,actual
        2020Q1,3,5,provisional
        2020Q2,9,9,forecast""",
    "forecast suffix": ",3Q19,4Q19,1Q20A,2Q20E,3Q20F\ngdp,1.5,-2.25,3,9,9\njobless,4,4.5,5,9,9",
    "forecast banner": """,Actual,,,Forecast,
        ,2019Q3,2019Q4,2020Q1,2020Q2,2020Q3
        gdp,1.5,-2.25,3,9,9
        jobless,4,4.5,5,9,9""",
    "forecast row": ",gdp,jobless\n2019Q3,1.5,4\n2019Q4,-2.25,4.5\n2020Q1,3,5\nForecast (March)\n2020Q2,9,9",
    "stress row": ",gdp,jobless\n2019Q3,1.5,4\n2019Q4,-2.25,4.5\n2020Q1,3,5\nStress scenario\n2020Q2,9,9",
    "forecast flag": """date,gdp,jobless,is_forecast
        2019Q3,1.5,4,0
        2019Q4,-2.25,4.5,0
        2020Q1,3,5,0
        2020Q2,9,9,1""",
    "scenario rows": """Scenario,Variable,2019Q3,2019Q4,2020Q1,2020Q2
        Actual,gdp,1.5,-2.25,3,
        Actual,jobless,4,4.5,5,
        Flood,gdp,,,,9
        Flood,jobless,,,,9""",
    "one month among quarters": "date,gdp,jobless\n2019Q3,1.5,4\n2019-12,-2.25,4.5\n2020Q1,3,5",
    "history repeated for each scenario": "Scenario,Type,date,gdp,jobless\n"
    + "".join(
        f"{name},Actual,2019Q3,1.5,4\n{name},Actual,2019Q4,-2.25,4.5\n{name},Actual,2020Q1,3,5\n"
        f"{name},Forecast,2020Q2,9,9\n"
        for name in ("S1", "S3")
    ),
    "forecast letter": "date,gdp,jobless,A/F\n2019Q3,1.5,4,A\n2019Q4,-2.25,4.5,A\n2020Q1,3,5,A\n2020Q2,9,9,F",
}


def expected(columns, periods=QUARTERS, freq="Q"):
    return pd.DataFrame(columns, index=pd.PeriodIndex(periods, freq=freq, name="period"), dtype=float)


@pytest.mark.parametrize("text", BOTH.values(), ids=BOTH)
def test_every_layout_gives_the_same_table(read_text, text):
    pd.testing.assert_frame_equal(read_text(text), expected({"gdp": GDP, "jobless": JOBLESS}))


def test_sdmx_series_are_named_by_area_and_measure_and_its_forecasts_are_left_out(read_text):
    rows = [
        f"OECD:DF(1.0),{area},Q,B1GQ,{period},{value},{status},6"
        for area, values in (("DEU", GDP), ("FRA", JOBLESS))
        for period, value, status in zip([*QUARTERS, "2020-Q2"], [*values, 9], "AAPF", strict=True)
    ]
    header = "DATAFLOW,REF_AREA,FREQ,MEASURE,TIME_PERIOD,OBS_VALUE,OBS_STATUS,UNIT_MULT"
    pd.testing.assert_frame_equal(
        read_text("\n".join([header, *rows])), expected({"DEU B1GQ": GDP, "FRA B1GQ": JOBLESS})
    )


def test_eurostat_flags_are_not_part_of_a_number(read_text):
    table = read_text(
        "freq,geo\\TIME_PERIOD\t2019-Q3 \t2019-Q4 \t2020-Q1 \t2020-Q2\n"
        "Q,DE\t: c\t-2.25 p\t3 \t9 f\nQ,FR\t4 b\t4.5\t5\t:"
    )
    pd.testing.assert_frame_equal(table, expected({"Q,DE": [np.nan, -2.25, 3], "Q,FR": JOBLESS}))


def test_the_world_banks_series_keep_their_indicator(read_text):
    table = read_text(""""Data Source","World Development Indicators",

        "Last Updated Date","2024-06-28",

        "Country Name","Country Code","Indicator Name","Indicator Code","2017","2018","2019","2020",
        "Chile","CHL","GDP growth","NY.GDP","1.5","-2.25","3","",
        "Peru","PER","GDP growth","NY.GDP","4","4.5","5","",""")
    columns = {"Chile GDP growth": GDP, "Peru GDP growth": JOBLESS}
    pd.testing.assert_frame_equal(table, expected(columns, ["2017", "2018", "2019"], "Y"))


def test_the_imfs_estimates_end_each_series(read_text):
    table = read_text("""
        WEO Country Code;ISO;Country;Subject Descriptor;Units;2017;2018;2019;2020;Estimates Start After
        228;CHL;Chile;Output;National currency;1,500.5;1,600.5;1,700.5;1,800.5;2019
        228;CHL;Chile;Unemployment rate;Percent of labor force;n/a;4.5;5;6;2018""")
    columns = {"Output": [1500.5, 1600.5, 1700.5], "Unemployment rate": [np.nan, 4.5, np.nan]}
    pd.testing.assert_frame_equal(table, expected(columns, ["2017", "2018", "2019"], "Y"))


def test_a_panel_gives_one_series_for_each_country_and_column(read_text):
    table = read_text("country,year,gdp,cpi\nUS,2018,1,2\nUS,2019,3,4\nUK,2018,5,6\nUK,2019,7,8")
    assert table.loc["2019"].to_dict() == {"US gdp": 3, "US cpi": 4, "UK gdp": 7, "UK cpi": 8}


def test_groups_and_maturities_name_a_column_together(read_text):
    table = read_text(",Gilts,,SONIA,,,Swaps\nMaturity:,1,10,,,1,10\n2019Q3,1,2,3,,4,5\n2019Q4,1,2,3,,4,5")
    assert list(table) == ["Gilts 1", "Gilts 10", "SONIA", "Swaps 1", "Swaps 10"]


def test_a_year_by_quarter_matrix_is_one_series(read_text):
    table = read_text("Year,Q1,Q2,Q3,Q4,Annual\n2019,,,1.5,-2.25,7\n2020,3,,,,7", name="gdp.csv")
    pd.testing.assert_frame_equal(table, expected({"gdp": GDP}))


def test_values_that_look_like_years_are_values(read_text):
    table = read_text("starts,date,index\n2001,2019Q3,1999\n2002,2019Q4,2003\n2003,2020Q1,2010")
    pd.testing.assert_frame_equal(
        table, expected({"starts": [2001, 2002, 2003], "index": [1999, 2003, 2010]})
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,a\n2019Q3,1\n2019Q4,2\n2019Q3,3", "row 4, column A: duplicate date 2019Q3, also at row 2"),
        ("date,a,note\n2019Q3,1,x1\n2019Q4,2,x1\n2019Q4,3,revised", "duplicate date 2019Q4"),
        ("date,a,a\n2019Q3,1,2\n2019Q4,2,3", "duplicate column 'a'"),
        ("date,a\n2019Q3,1\n2019Q4,1.2.3", r"row 3, column B: '1.2.3' \(a, 2019Q4\) is not a number"),
        (",2019Q3,2019Q4\na,1,2\nb,tbc,2", "row 3, column B: 'tbc'"),
        ("date,a,b\n2019Q3,1,4 pc\n2019Q4,2,5 pc\n2020Q1,3,6 pc", "row 2, column C: '4 pc'"),
        ("date,a\n2019Q3,1\n2019Q4,-inf", "row 3, column B.*infinite"),
        ("date,a\n2019Q3,1\n2019Q4,1e999", "infinite"),
        ("date,a\n2019Q3,1\n2019Q5,2\n2020Q1,3", "row 3, column A: '2019Q5' is not a date"),
        ("date,a\n2019Q3,1\n2019Q4,2\n2O20Q1,3", "'2O20Q1' is not a date"),
        ("date,a\n2019Q3,1\n2019Q4,2\n,3", "row 4, column A: these values have no date"),
        ("date,a\n,1\n2019Q4,2\n2020Q1,3", "row 2, column A: these values have no date"),
        ("date,a\n2019-01-31,1\n2019-02-30,2\n2019-03-31,3", "'2019-02-30' is not a date"),
        ("date,a\n01/02/2019,1\n05/03/2019,2\n02/04/2019,3", "row 2, column A: '01/02/2019'.*day_first"),
        ("date;a\n2019Q3;1.234\n2019Q4;1.250", "'1.234'.*Set decimal"),
        ('date,a\n2019Q3,"1,234"\n2019Q4,"1,250"', "'1,234'.*Set decimal"),
        ("date,a\n2019Q3,1,5\n2019Q4,2,5", "row 2, column C: '5' is in a column with no name"),
        ("date,a,b\n2019Q3,1,2\n2019Q4,2\n2020Q1,1,2", "row 3 has 2 cells"),
        ('date,a\n2019Q3,1\n2019Q4,2\n"2020Q1,3\n2020Q2,4', "row 4.*quotation"),
        ("date,a,b\n2019Q3,1,2\ndate,b,a\n2019Q4,2,1", "row 3, column A: a second table"),
        ("date,a\n" + "".join(f"{year},1\n" for year in (*range(2010, 2019), 2091)), "'2091' is 73 years"),
        ("Scenario,date,a\nActual,2018,1\nActaul,2019,2\nACTUAL,2020,3", "row 3, column A: 'Actaul'"),
        ("2019Q3,1\n2019Q4,2", "no names"),
        ("a,b\n1,2\n3,4", "no time series"),
        ("date,a\n2019Q3,1", "too short"),
        ("<!DOCTYPE html><p>Not found</p>", "not a table"),
        ("Scenario Name,Date,a\nAdverse,2019Q3,1\nAdverse,2019Q4,2", "projections"),
        ("Table 3. Severely adverse scenario\nDate,a\n2019Q3,1\n2019Q4,2", "projections.*`end`"),
        ("date,a\n1019-01,1\n2019-02,2\n2019-03,3", "limit of 5,000"),
    ],
)
def test_a_fault_is_named(read_text, text, message):
    with pytest.raises(StresskitError, match=message):
        read_text(text)


def test_options_settle_what_a_file_leaves_open(read_text):
    assert read_text("date;a\n2019Q3;1.234\n2019Q4;1.250", decimal=",")["a"].tolist() == [1234, 1250]
    assert read_text("date;a\n2019Q3;1.234\n2019Q4;1.250", decimal=".")["a"].tolist() == [1.234, 1.25]
    dated = "date,a\n01/02/2019,1\n05/03/2019,2\n02/04/2019,3"
    assert read_text(dated, day_first=True).index[0] == pd.Period("2019-02")
    gaps = "date,a\n2019Q2,1\n2019Q3,tbc\n2019Q4,-9\n2020Q1,2"
    assert read_text(gaps, missing=["tbc", "-9"])["a"].count() == 2


def test_only_the_chosen_columns_need_be_sound(read_text):
    text = "date,a,b,c\n2019Q3,1,2,3\n2019Q4,1,oops,4"
    assert list(read_text(text, columns=["c", "a"])) == ["c", "a"]
    with pytest.raises(StresskitError, match=r"Unknown column 'cc'. Did you mean 'c'"):
        read_text(text, columns=["cc"])


def test_a_sentinel_is_missing_unless_the_column_is_of_its_size(read_text):
    table = read_text("date,rate,balance\n2019Q3,4,-850\n2019Q4,-999,-999\n2020Q1,5,-1020")
    assert table.loc["2019Q4"].isna().to_dict() == {"rate": True, "balance": False}


def test_a_file_named_as_a_scenario_is_history_only_up_to_a_given_end(read_text):
    text = "date,a\n2019Q3,1\n2019Q4,2\n2020Q1,9"
    with pytest.raises(StresskitError, match="projections"):
        read_text(text, name="adverse.csv")
    assert read_text(text, name="adverse.csv", end=2019)["a"].tolist() == [1, 2]
