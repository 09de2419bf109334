"""Each constraint, lint and old spelling, from the tables in tests/data."""

import pytest

from mlirvec.ide.upgrade import upgraded
from tests.support import DATA, findings, read
from tests.support.cases import OP_FILES, REJECTED, UPGRADES, WARNED, as_file, lines_of


@pytest.mark.parametrize("path", OP_FILES, ids=lambda path: path.stem)
def test_every_op_is_accepted(path):
    assert findings(path.read_text()) == []


@pytest.mark.parametrize(("code", "blamed", "statements"), REJECTED)
def test_a_broken_constraint_gives_one_error_on_its_token(code, blamed, statements):
    text = as_file(statements)
    assert findings(text) == [(code, blamed)]
    assert [found.severity for found in read(text).diagnostics() if found.code == code] == ["error"]


@pytest.mark.parametrize(("code", "blamed", "statements"), WARNED)
def test_a_provable_fault_gives_a_warning(code, blamed, statements):
    text = as_file(statements)
    assert findings(text) == ([] if code == "none" else [(code, blamed)])
    assert all(found.severity != "error" for found in read(text).diagnostics())


def messages_of(case):
    code, _, statements = case.split(" | ", 2)
    for found in read(as_file(statements)).diagnostics():
        if found.code == code:
            yield f"    {found.severity}: {found.message}"
            yield from (f"    note: {note.message}" for note in found.notes)


@pytest.mark.parametrize("name", ["rejected.txt", "warned.txt"])
def test_each_message_is_the_one_under_its_case(name, snapshot):
    cases, lines = set(lines_of(name)), []
    for line in (DATA / name).read_text().splitlines():
        if not line.startswith(" "):
            lines += [line, *(messages_of(line) if line in cases else ())]
    snapshot(DATA / name, "\n".join(lines) + "\n")


@pytest.mark.parametrize(("before", "after"), UPGRADES)
def test_an_old_spelling_is_deprecated_and_upgraded(before, after):
    program = read(as_file(before))
    assert {(d.code, d.severity) for d in program.diagnostics() if d.code != "unused-value"} == {
        ("deprecated", "warning")
    }
    fixed = upgraded(program).source.text.decode()
    assert fixed.partition("\n")[2] == as_file(after).partition("\n")[2]
    assert findings(fixed) == []
