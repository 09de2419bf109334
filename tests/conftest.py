"""Fixtures for all the tests."""

import difflib
from contextlib import closing

import pytest

pytest.register_assert_rewrite("tests.support")


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="record what the product gives now, for review")


@pytest.fixture
def snapshot(request):
    """A function that holds a text against the file that records it."""

    def check(path, text):
        if request.config.getoption("--update-snapshots"):
            path.write_text(text)
        changes = "\n".join(difflib.unified_diff(path.read_text().splitlines(), text.splitlines(), n=1, lineterm=""))
        if changes:
            advice = f"If that is right, run: pytest --update-snapshots '{request.node.nodeid}'"
            pytest.fail(f"{path.name} records something else:\n{changes}\n{advice}", pytrace=False)

    return check


@pytest.fixture(scope="session")
def native_engine():
    from tests.support.engines import NativeEngine

    with closing(NativeEngine()) as engine:
        yield engine


@pytest.fixture
def both_engines(monkeypatch, native_engine):
    """Repeats each `Module.call` of the test natively, and compares. It is the list of the runs so compared."""
    from tests.support.engines import compare_runs

    return compare_runs(monkeypatch, native_engine)
