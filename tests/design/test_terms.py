"""The language of terms reads what it should, and refuses anything else with its own error."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from slopewise.design.terms import MOST_PARTS, Part, parse_term, quoted
from slopewise.errors import InputError

WORDS = [*"ab :(),`\"'*^0-\n\0\x1c\u00a0٣", "log(", "poly(", "spline(", ", 3)", "9" * 12, "LOG"]


@settings(max_examples=1_000)
@given(st.lists(st.sampled_from(WORDS), max_size=9).map("".join) | st.text())
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        parts = parse_term(text)
        assert 1 <= len(parts) <= MOST_PARTS


@settings(max_examples=300)
@given(st.text(min_size=1))
def test_any_name_can_be_written_in_a_term(name):
    spelt = quoted(name)
    assert parse_term(f"{spelt}:poly({spelt}, 2)") == (Part(name), Part(name, "poly", 2))


@pytest.mark.parametrize(
    "text", ["", "a:", "a*b", "exp(a)", "poly(a)", "poly(a, 99)", "log(log(a))", "`a"]
)
def test_what_is_no_term_is_refused(text):
    with pytest.raises(InputError, match="cannot be read"):
        parse_term(text)
