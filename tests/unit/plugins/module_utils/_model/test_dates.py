import pytest

from ansible_collections.hpc.scheduler.plugins.module_utils._model.dates import read_date
from ansible_collections.hpc.scheduler.plugins.module_utils._model.errors import InputError

JANUARY_31 = 1896048000  # date -u -d 2030-01-31 +%s


@pytest.mark.parametrize(
    "text",
    [
        *("2030-01-31", "2030-1-31", "2030/01/31", "2030.1.31", "31/01/2030", "1/31/2030", "31.1.2030", "31-01-2030"),
        *("31 Jan 2030", "31-JAN-2030", "January 31, 2030", "31. January 2030"),
    ],
)
def test_a_date_that_can_mean_only_one_day_is_read_in_any_spelling(text):
    assert read_date(text, "x") == JANUARY_31
    assert read_date(f"{text} 08:00+01:00", "x") == JANUARY_31 + 7 * 3600


@pytest.mark.parametrize("text", ["5/5/2030", "5 May 2030", "May 5 2030"])
def test_a_small_day_is_no_doubt_where_both_orders_agree(text):
    assert read_date(text, "x") == read_date("2030-05-05", "x")


@pytest.mark.parametrize(
    "text, words",
    [
        ("01/02/2030", "the day or the month may come first. Write it as 2030-02-01 or 2030-01-02"),
        ("1.2.2030", "2030-02-01 or 2030-01-02"),
        ("31/02/2030", "not a date"),
        ("13/13/2030", "not a date"),
        ("31/01/30", "such as 2027-01-31"),
        ("31 Ju 2030", "such as 2027-01-31"),
        ("end of 2030", "such as 2027-01-31"),
    ],
)
def test_a_doubtful_date_is_refused_with_the_cause(text, words):
    with pytest.raises(InputError, match=words):
        read_date(text, "x")
