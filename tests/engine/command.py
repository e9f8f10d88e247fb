import pytest

from nds_plugin.engine.cli import main


def nds(*arguments):
    """Runs the command, and returns its exit status."""
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code
