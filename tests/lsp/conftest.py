"""The fixtures that start the installed server."""

import pytest
import pytest_lsp
from pytest_lsp import ClientServerConfig, LanguageClient

from tests.support import SCRIPTS
from tests.support.plain_client import Client


@pytest_lsp.fixture(config=ClientServerConfig([str(SCRIPTS / "vector-lsp"), "--stdio"]))
async def client(lsp_client: LanguageClient):
    yield
    await lsp_client.shutdown_session()


@pytest.fixture(scope="module")
def editor():
    """One server for a module's tests, each of which opens its own text."""
    with Client() as shared:
        yield shared.begin()
