import pytest

from nds_plugin.engine.pipeline import run
from nds_plugin.jobs.requests import MapJob
from tests.drawn import write_drawn_field
from tests.fields import PIXEL_M, flights


@pytest.fixture(scope="session")
def field(tmp_path_factory):
    """A folder with three drawn flights, their label and their boundary."""
    folder = tmp_path_factory.mktemp("field")
    write_drawn_field(folder, PIXEL_M)
    return folder


@pytest.fixture(scope="session")
def detected(paths, tmp_path_factory):
    """The run folder of a plain Detect on the drawn field."""
    out = tmp_path_factory.mktemp("runs") / "detect"
    run(MapJob(flights(paths), out))
    return out
