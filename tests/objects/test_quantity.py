from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kss.objects.quantity import amounts, format_amount, parse_quantity
from kss.objects.times import parse_duration, parse_timestamp


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("250m", Fraction(1, 4)),
        ("1.5Gi", 1_610_612_736),
        ("129e6", 129_000_000),
        ("1E3", 1000),
        ("1E", 10**18),
        ("5e-1", Fraction(1, 2)),
        ("100u", Fraction(1, 10_000)),
        (".5k", 500),
        ("+2", 2),
        ("966367641600m", Fraction(9_663_676_416, 10)),
        ("9007199254740993", 2**53 + 1),
    ],
)
def test_quantities_are_exact(text, want):
    assert parse_quantity(text) == want


@pytest.mark.parametrize(
    ("text", "advice"), [("1K", "1Ki"), ("16GB", "16Gi"), ("1Zi", "use m, k"), ("1 Gi", "500m"), ("", "500m")]
)
def test_bad_quantity_says_how_to_mend_it(text, advice):
    with pytest.raises(ValueError, match=advice):
        parse_quantity(text)


def test_amounts_round_up():
    assert amounts({"cpu": "100u", "memory": "1500m"}) == {"cpu": 1, "memory": 2}


@given(st.sampled_from(["cpu", "memory", "nvidia.com/gpu"]), st.integers(0, 2**20), st.integers(0, 40))
def test_formatted_amounts_read_back(resource, number, shift):
    assert amounts({resource: format_amount(resource, number << shift)}) == {resource: number << shift}


@pytest.mark.parametrize(
    ("text", "want"), [("90s", 90), ("1h30m", 5400), ("250ms", 0.25), ("2d", 172_800), (12.5, 12.5)]
)
def test_durations(text, want):
    assert parse_duration(text) == want


@pytest.mark.parametrize("text", ["-1", "nan", "inf", "1 hour", "h", ""])
def test_bad_durations(text):
    with pytest.raises(ValueError, match="duration"):
        parse_duration(text)


@given(st.text("0123456789.+-eEimkKMGhs ", max_size=12))
def test_parsers_give_a_number_or_a_value_error(text):
    for parse in (parse_quantity, parse_duration):
        try:
            value = parse(text)
        except ValueError:
            continue
        assert any(character.isdigit() for character in text)
        assert parse(f" {text} ") == value


def test_timestamps_count_their_zone():
    assert parse_timestamp("1970-01-01T01:00:10+01:00") == parse_timestamp("1970-01-01T00:00:10Z") == 10


@given(st.integers(0, 10**12), st.integers(0, 6), st.sampled_from([("", 1), ("k", 1000), ("Gi", 2**30), ("E3", 1000)]))
def test_any_decimal_quantity_is_exact(digits, places, unit):
    whole, part = divmod(digits, 10**places)
    assert parse_quantity(f"{whole}.{part:0{places}}{unit[0]}") * 10**places == digits * unit[1]


@given(st.integers(0, 10**8))
def test_any_duration_reads_back(seconds):
    text = f"{seconds // 86400}d{seconds // 3600 % 24}h{seconds // 60 % 60}m{seconds % 60}s"
    assert parse_duration(text) == parse_duration(seconds) == seconds
