"""The fixture that starts the installed server."""

import pytest_lsp
from pytest_lsp import ClientServerConfig, LanguageClient

from tests.support import SCRIPTS


@pytest_lsp.fixture(config=ClientServerConfig([str(SCRIPTS / "vector-lsp"), "--stdio"]))
async def client(lsp_client: LanguageClient):
    yield
    await lsp_client.shutdown_session()
