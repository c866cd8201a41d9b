import os
from contextlib import ExitStack

import pytest
from senders import services
from senders.sending import place


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def start():
    """Enters a service, until the test ends."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def around(tmp_path):
    holders = (services.SlackApi, services.Telegram, services.Ntfy, services.Smtp)
    return place(tmp_path, {"WRONG": "123:not-the-key"} | {k: v for each in holders for k, v in each.secrets.items()})
