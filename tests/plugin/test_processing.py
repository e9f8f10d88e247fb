import gc
import json
import os
import shutil
import subprocess
from pathlib import Path

import processing
import pyogrio
import pytest
from qgis.core import (
    QgsApplication,
    QgsFeature,
    QgsGeometry,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelChildParameterSource,
    QgsProject,
    QgsRasterLayer,
    QgsVectorLayer,
)
from qgis.PyQt import sip

import build
from nds_plugin.jobs.option import own_options
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.processing.provider import Provider
from nds_plugin.records.card import read_card
from nds_plugin.records.field import Field
from nds_plugin.records.run import read_run
from nds_plugin.records.zones import METADATA_KEY
from tests.fields import agreement, box, ground, read_layer, spot, write_notes, write_shapes
from tests.planters import HEADING, log_lines


@pytest.fixture(scope="module", autouse=True)
def provider(qgis_processing, engine):
    provider = Provider(lambda: engine)
    QgsApplication.processingRegistry().addProvider(provider)
    yield provider
    QgsApplication.processingRegistry().removeProvider(provider)
    QgsProject.instance().clear()


@pytest.fixture
def flights(paths):
    return {f"FLIGHT_{number}": str(path) for number, path in enumerate(paths, 1)}


def test_every_algorithm_has_its_public_name_and_help(provider):
    helps = {algorithm.id(): algorithm.shortHelpString() for algorithm in provider.algorithms()}
    names = ["batch", "detect", "export", "mark", "predict", "report", "scout", "teach", "zones"]
    assert sorted(helps) == [f"nds:{name}" for name in names]
    assert all(helps.values())


def test_detect_gives_the_same_map_as_the_command_line(flights, detected, tmp_path):
    processing.run("nds:detect", flights | {"OUTPUT": str(tmp_path / "run")})
    assert agreement(tmp_path / "run", detected) == 1


def test_a_model_chains_predict_zones_and_export(flights, field, tmp_path):
    source, model = QgsProcessingModelChildParameterSource, QgsProcessingModelAlgorithm()
    ditch = str(write_shapes(tmp_path / "ditch.gpkg", [box(100, 100, 110, 200)]))
    steps = {
        "predict": flights | {"AHEAD": 2, "BOUNDARY": str(field / "boundary.gpkg"), "OUTPUT": str(tmp_path / "run")},
        "zones": {
            "RUN": ("predict", "OUTPUT"),
            "RATE": "80; 120",
            "UNIT": "L/ha",
            "BASE_RATE": 20,
            "NO_SPRAY": [ditch],
        },
        "export": {"ZONES": ("zones", "ZONES"), "FIELD": "North", "OUTPUT": str(tmp_path / "stick")},
    }
    for name, parameters in steps.items():
        child = QgsProcessingModelChildAlgorithm(f"nds:{name}")
        child.setChildId(name)
        for key, value in parameters.items():
            child.addParameterSources(
                key, [source.fromChildOutput(*value) if isinstance(value, tuple) else source.fromStaticValue(value)]
            )
        model.addChildAlgorithm(child)
    processing.run(model, {})
    assert read_run(tmp_path / "run").days_ahead == 20
    assert set(read_layer(tmp_path / "run/zones_2.gpkg").columns["rate"]) == {0, 20, 80, 120}
    (shapefile,) = tmp_path.rglob("North.shp")
    assert set(read_layer(shapefile).columns["rate"]) == {0, 20, 80, 120}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"RATE": "1,200", "UNIT": "L/ha"}, "could be 1.2 or 1200"),
        ({"RATE": "120"}, "needs its unit"),
        ({}, "have no rate"),
        ({"RATE": "900", "UNIT": "L/ha"}, "far more"),
    ],
)
def test_export_never_guesses_a_dose(given, message, detected, tmp_path):
    with pytest.raises(QgsProcessingException, match=message):
        processing.run("nds:export", {"ZONES": str(detected / "zones.gpkg"), "OUTPUT": str(tmp_path)} | given)
    assert not list(tmp_path.iterdir())


def test_zones_follow_the_selected_ab_line(detected, tmp_path):
    lines = QgsProject.instance().addMapLayer(QgsVectorLayer("LineString?crs=EPSG:32615", "lines", "memory"))
    for end in ("450200 4679900", "450100 4679800"):
        line = QgsFeature()
        line.setGeometry(QgsGeometry.fromWkt(f"LineString (450100 4679900, {end})"))
        lines.dataProvider().addFeature(line)
    lines.select(2)
    given = {"RUN": str(shutil.copytree(detected, tmp_path / "run"))}
    with pytest.raises(QgsProcessingException, match="select its one AB line"):
        processing.run("nds:zones", given | {"AB_LINE": lines})
    gc.collect()
    layers = [thing for thing in gc.get_objects() if type(thing) is QgsVectorLayer and not sip.isdeleted(thing)]
    assert not any(given["RUN"] in layer.source() for layer in layers)  # left open, it would crash QGIS at exit
    selected = QgsProcessingFeatureSourceDefinition(lines.id(), selectedFeaturesOnly=True)
    assert processing.run("nds:zones", given | {"AB_LINE": selected})["TREATED_HA"] > 0


def test_a_flight_that_is_missing_is_not_just_left_out(flights, tmp_path):
    with pytest.raises(QgsProcessingException, match="FLIGHT_2"):
        processing.run(
            "nds:detect", flights | {"FLIGHT_2": str(tmp_path / "gone.tif"), "OUTPUT": str(tmp_path / "run")}
        )


def test_teach(detected, tmp_path):
    labels = write_shapes(tmp_path / "notes.geojson", [box(140, 140, 160, 160)], 4326, stress=[1])
    processing.run(
        "nds:teach", {"RUN": str(detected), "LABELS": str(labels), "OUTPUT": str(tmp_path / "mine.safetensors")}
    )
    assert "taught with 1 " in read_card(tmp_path / "mine.safetensors").trained_on


def test_a_field_keeps_what_nds_mark_gives_it(flights, tmp_path):
    given = flights | {"FIELD": str(tmp_path / "North")}
    run = processing.run("nds:detect", given)["OUTPUT"]
    notes = write_notes(tmp_path / "notes.gpkg", (spot(205, 150), 1, "weeds"))
    assert processing.run("nds:mark", {"RUN": run, "NOTES": str(notes)})["MARKS"] == 1
    stress = ground("stress", Path(processing.run("nds:predict", given)["ZONES"]))
    assert (stress.contains(spot(205, 150)), stress.contains(spot(183, 30))) == (False, True)


@pytest.mark.parametrize("name", ["detect", "predict", "zones"])
def test_every_algorithm_that_draws_zones_has_every_zone_setting(name, provider):
    wanted = {option.name.upper().replace("-", "_") for option in own_options(ZoneSettings).values()}
    assert wanted <= {parameter.name() for parameter in provider.algorithm(name).parameterDefinitions()}


def settings_of(zones):
    return json.loads(pyogrio.read_info(zones, layer=0)["layer_metadata"][METADATA_KEY])["settings"]


@pytest.mark.parametrize(
    ("given", "whole_boom"),
    [
        ({}, None),
        ({"WHOLE_BOOM": True}, True),
        ({"RATE": "80; 120"}, True),
        ({"CLASSES": 2, "BY_SECTION": True}, False),
    ],
)
def test_the_whole_boom_can_be_chosen(given, whole_boom, own_run):
    zones = processing.run("nds:zones", {"RUN": str(own_run), "UNIT": "L/ha"} | given)["ZONES"]
    assert settings_of(zones)["whole_boom"] is whole_boom


def test_a_no_spray_layer_that_is_missing_is_not_just_left_out(own_run, tmp_path):
    with pytest.raises(QgsProcessingException, match="NO_SPRAY"):
        processing.run("nds:zones", {"RUN": str(own_run), "NO_SPRAY": [str(tmp_path / "gone.gpkg")]})


def test_qgis_process_runs_the_installed_zip_and_reads_decimal_commas(flights, detected, tmp_path):
    profile = build.make_profile(tmp_path, "[PythonPlugins]\nnds_plugin=true\n")
    shutil.unpack_archive(build.make_zip(tmp_path), profile / "python/plugins")

    def qgis_process(name, **given):
        command = ["qgis_process", "--json", "run", name, "--", *(f"{key}={value}" for key, value in given.items())]
        variables = os.environ | {"QGIS_CUSTOM_CONFIG_PATH": str(tmp_path)}
        return json.loads(subprocess.check_output(command, env=variables, cwd=tmp_path))["results"]

    run = qgis_process("nds:detect", OUTPUT=tmp_path / "run", **flights)
    assert run["STRESSED_HA"] == read_run(detected).zoning.stressed_ha
    zones = qgis_process("nds:zones", RUN=run["OUTPUT"], RATE=120, UNIT="L/ha", BASE_RATE="12,5", HEADING="45,5")
    assert set(read_layer(Path(zones["ZONES"])).columns["rate"]) == {12.5, 120}
    assert settings_of(zones["ZONES"])["heading_deg"] == 45.5


def test_a_season_of_flights_is_measured_against_a_strip(paths, tmp_path):
    strip = write_shapes(tmp_path / "strip.gpkg", [box(120, 200, 200, 270)])
    given = {"FLIGHTS": list(map(str, paths[::-1])), "REFERENCE": str(strip), "FIELD": str(tmp_path / "field")}
    outputs = processing.run("nds:detect", given)
    sufficiency = QgsRasterLayer(outputs["SUFFICIENCY"])
    assert (sufficiency.bandCount(), paths[-1].stem in sufficiency.bandName(1)) == (3, True)
    assert len(Field(tmp_path / "field").record.reference.shapes) == 1


def test_a_planter_log_can_be_a_table(paths, tmp_path):
    log = tmp_path / "planted.csv"
    log.write_text("\n".join([HEADING, *log_lines()]).replace(",", ";"), encoding="utf-8")
    inputs = {"FLIGHT_1": str(paths[-1]), "PLANTING": str(log), "FIELD": str(tmp_path / "North")}
    processing.run("nds:detect", inputs | {"OUTPUT": str(tmp_path / "run")})
    assert set(Field(tmp_path / "North").record.varieties.names) == {"Früh", "Late"}
