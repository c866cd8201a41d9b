import pytest
from harness import needs
from web.served import Served, chromium


@pytest.fixture
def serve(project):
    started = []

    def start(*options):
        started.append(Served(project, *options))
        return started[-1]

    yield start
    for served in started:
        assert served.process.returncode is not None or "Traceback" not in served.stop()


@pytest.fixture(scope="module")
def browser():
    needs("chromium")
    with chromium() as browser:
        yield browser
