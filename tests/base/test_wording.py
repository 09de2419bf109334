import difflib

import pytest

from mlirvec.base.wording import nearest

NAMES = [f"%{stem}_{number}" for stem in ("accumulator", "offset", "mask") for number in range(600)]


@pytest.mark.parametrize("typed", ["%ffset_123", "%offest_123", "%offset123", "%offset_123x", "%my_offset_123"])
def test_a_slip_anywhere_in_a_name_is_seen_among_many_like_it(typed):
    assert nearest(typed, NAMES) == "%offset_123"


def test_a_name_like_no_other_gets_no_guess():
    assert nearest("%zebra", NAMES) is None


def test_a_guess_compares_only_a_few_of_many_names(monkeypatch):
    compared, compare = [], difflib.SequenceMatcher.set_seq1
    monkeypatch.setattr(difflib.SequenceMatcher, "set_seq1", lambda *given: compared.append(given) or compare(*given))
    nearest("%offest_123", NAMES)
    assert 0 < len(compared) < 50
