import pytest


@pytest.fixture
def watch(project):
    """Makes a pass at each of the moments, and returns the last. A bare time is on 3 May 2027, UTC."""

    def passes(*moments):
        for moment in moments:
            project.at(moment if "T" in moment else f"2027-05-03T{moment}Z")
            done = project.habeas("watch", "--once")
        return done

    return passes


@pytest.fixture
def headlines(receiver):
    return lambda: [body.decode().partition("\n")[0].removesuffix(" [project]") for body in receiver.bodies]


@pytest.fixture(autouse=True)
def tables_follow_from_the_events(request):
    project = request.getfixturevalue("project") if "project" in request.fixturenames else None
    yield
    if (
        project
        and any((project.home / name).exists() for name in ("ledger.sqlite3", "fleet"))
        and "unrecorded" not in request.node.name
    ):
        done = project.habeas("ledger", "verify")
        assert done.returncode == 0, done.stderr
