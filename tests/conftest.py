"""Fixtures for all the tests."""

import difflib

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
