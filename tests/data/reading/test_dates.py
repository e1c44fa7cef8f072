import pandas as pd
import pytest

QUARTERS = """2019Q4 2020Q1 2020Q2
2019_q4 2020_q1 2020_q2
2019-Q4 2020-Q1 2020-Q2
Q4_2019 Q1_2020 Q2_2020
Q4:2019 Q1:2020 Q2:2020
Q4'19 Q1'20 Q2'20
4Q19 1Q20 2Q20
19Q4 20Q1 20Q2
2019-T4 2020-T1 2020-T2
2019K4 2020K1 2020K2
2019_IV 2020_I 2020_II
4._Quartal_2019 1._Quartal_2020 2._Quartal_2020
2019_4th_quarter 2020_1st_quarter 2020_2nd_quarter
2019年第4季度 2020年第1季度 2020年第2季度
2019:4 2020:1 2020:2
2019.4 2020.1 2020.2
2019.75 2020 2020.25
20194 20201 20202
201904 202001 202002
201912 202003 202006
Oct-Dec_2019 Jan-Mar_2020 Apr-Jun_2020
Dec-19 Mar-20 Jun-20
2019-10-01 2020-01-01 2020-04-01
2019-12-31T23:59:59+01:00 2020-03-31T23:59:59+02:00 2020-06-30T23:59:59+02:00
10/1/2019 1/1/2020 4/1/2020
01/10/2019 01/01/2020 01/04/2020
12/31/19 3/31/20 6/30/20
31_Dec_19 31_Mar_20 30_Jun_20
December_31st_2019 March_31st_2020 June_30th_2020
20191231 20200331 20200630
43830 43921 44012
2019Q4 2020-03-31 2020Q2*"""
MONTHS = """2019-11 2019-12 2020-01
2019M11 2019M12 2020M1
2019-M11 2019-M12 2020-M01
11/2019 12/2019 1/2020
11.2019 12.2019 01.2020
2019.11 2019.12 2020.01
2019.833 2019.917 2020
201911 201912 202001
2019_NOV 2019_DEC 2020_JAN
2019Nov 2019Dec 2020Jan
nov._2019 déc._2019 janv._2020
November_2019 Dezember_2019 Januar_2020
2019年11月 2019年12月 2020年1月
2019-11-29 2019-12-31 2020-01-31
01.11.2019 01.12.2019 01.01.2020"""
YEARS = """2018 2019 2020
2018.0 2019.0 2020.0
YR2018 YR2019 YR2020
2018-12-31 2019-12-31 2020-12-31
01/07/2018 01/07/2019 01/07/2020"""


@pytest.mark.parametrize(
    ("dates", "first"),
    [
        (line, first)
        for lines, first in ((QUARTERS, "2019Q4"), (MONTHS, "2019-11"), (YEARS, "2018"))
        for line in lines.splitlines()
    ],
)
def test_spellings(read_text, dates, first):
    rows = [f"{date.replace('_', ' ')},{n + 0.5}" for n, date in enumerate(dates.split())]
    table = read_text("\n".join(["date,a", *rows]))
    assert list(table.index) == list(pd.period_range(pd.Period(first), periods=3))
    assert table["a"].tolist() == [0.5, 1.5, 2.5]


def test_two_digit_years_reach_back_to_the_war(read_text):
    assert list(map(str, read_text("date,a\nDec-47,1\nDec-48,2").index)) == ["1947", "1948"]


def test_a_skipped_period_is_a_gap(read_text):
    table = read_text("date,a\n2019-01-01,1\n2019-04-01,2\n2019-10-01,3")
    assert table["a"].isna().tolist() == [False, False, True, False]
