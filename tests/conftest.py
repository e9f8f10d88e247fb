"""For the tests of both sides. Each side makes the fixtures `field` and `detected` in its own way."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

from nds_plugin.records.run import read_run, write_run

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["NDS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def paths(field):
    return sorted(field.glob("20*.tif"))


@pytest.fixture
def own_run(detected, tmp_path):
    """A copy of the plain run, as if its outline had been given, for a test that marks, zones or exports it."""
    folder = shutil.copytree(detected, tmp_path / "run")
    write_run(replace(read_run(folder), boundary="boundary.gpkg"), folder)
    return folder


@pytest.fixture(scope="session")
def real_data():
    return shared("data")


@pytest.fixture(scope="session")
def format_samples():
    return shared("format-samples")


def shared(name):
    folder = Path(__file__).parents[2] / "shared" / name
    if not folder.is_dir():
        pytest.skip(f"../shared/{name}, which may not be redistributed, is absent")
    return folder
