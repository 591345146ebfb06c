import pytest

from parablocks import cli


@pytest.fixture
def command(capsys):
    """Runs a command line here, and gives its status and all that it printed."""

    def in_process(*arguments):
        try:
            status = cli.main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, "".join(capsys.readouterr())

    return in_process
