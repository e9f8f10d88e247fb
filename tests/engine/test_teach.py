from dataclasses import replace

import numpy as np
import pytest
import shapely
import torch

from nds_plugin.engine.models.files import load_model
from nds_plugin.engine.pipeline import run
from nds_plugin.engine.sample import invented_grid, write_flight
from nds_plugin.engine.teaching.choice import Method, choose, flags
from nds_plugin.engine.teaching.examples import Examples, unpack
from nds_plugin.engine.teaching.threshold import fit_threshold
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.requests import MapJob, TeachJob
from nds_plugin.jobs.teaching import Lesson
from tests.drawn import CANOPY, FLIGHTS, FROZEN_MODEL
from tests.engine.command import nds
from tests.fields import STORED, agreement, box, flights, probability, probability_at, write_shapes

WEEDS = [(right, down) for right in (130, 190, 310, 370) for down in range(130, 400, 50)]  # in metres
WALKED = WEEDS[:7]
UNWALKED = WEEDS[12:]
STRESS = [(250, 150), (250, 250), (250, 350)]


@pytest.fixture(scope="module")
def weedy(tmp_path_factory):
    """The job that mapped three patches of stress, and many pale ones that the frozen model takes for it."""
    folder = tmp_path_factory.mktemp("weedy")
    rows, columns = np.indices((256, 256)) * 2
    weeds, stress = (
        np.any([np.hypot(columns - right, rows - down) < 12 for right, down in spots], axis=0)
        for spots in (WEEDS, STRESS)
    )
    paleness = np.multiply.outer([0.15, 0.35, 0.3], weeds) + np.multiply.outer([0.15, 0.25, 0], stress)
    rng = np.random.default_rng(0)
    paths = [folder / f"{date}.tif" for date in FLIGHTS]
    for path in paths:
        rgb = CANOPY * np.exp(paleness + rng.normal(0, 0.03, weeds.shape))
        write_flight(rgb.round(), np.ones_like(weeds), invented_grid(weeds.shape, 2), path)
    job = MapJob(flights(paths), folder / "run", model=FROZEN_MODEL)
    run(job)
    return job


@pytest.fixture(scope="module")
def taught(weedy):
    spots = [shapely.centroid(box(right, down, right, down)).buffer(10) for right, down in WALKED]
    spots += [shapely.centroid(box(right, down, right, down)).buffer(10) for right, down in STRESS]
    labels = write_shapes(weedy.out.with_name("weeds.gpkg"), spots, stress=[0] * len(WALKED) + [1] * len(STRESS))
    job = TeachJob(weedy.out, weedy.out.parent, "weeds.safetensors", labels=labels, model=FROZEN_MODEL)
    return job, run(job)


def flagged(folder):
    return np.mean([probability_at(folder, *place) > 0.5 for place in UNWALKED])


def test_marks_on_one_half_mend_the_other(weedy, taught, tmp_path):
    job, teaching = taught
    assert run(replace(weedy, out=tmp_path, model=job.out / job.file)).model == "weeds"
    assert flagged(weedy.out) > 0.7
    assert flagged(tmp_path) < flagged(weedy.out) / 2
    assert teaching.is_better


@pytest.mark.parametrize("ahead", [0, 2])
def test_it_keeps_what_it_knew_and_its_forecasts(ahead, taught, paths, tmp_path):
    for name, model in (("untaught", FROZEN_MODEL), ("taught", taught[0].out / taught[0].file)):
        run(MapJob(flights(paths), tmp_path / name, ahead, model=model))
    assert agreement(tmp_path / "taught", tmp_path / "untaught") > 0.85


def test_marks_accumulate_over_fields_and_no_model_is_altered(weedy, taught, detected, tmp_path, capsys):
    first = taught[0].out / taught[0].file
    before = first.read_bytes()
    point = shapely.centroid(box(150, 150, 151, 151))
    notes = tmp_path / "notes.geojson"
    notes.write_text(
        f'{{"type": "Feature", "crs": {{"type": "name", "properties": {{"name": "EPSG:32615"}}}},'
        f' "properties": {{"Stress": 1}}, "geometry": {shapely.to_geojson(point)}}}'
    )
    assert nds("teach", detected, "--labels", notes, "--model", first, "--out", first) == 2
    assert nds("teach", detected, "--labels", notes, "--model", first, "--out", tmp_path / "both.safetensors") == 0
    assert "1 mark, and the 10 that it had before. That is too few to test" in capsys.readouterr().out
    assert first.read_bytes() == before
    run(replace(weedy, out=tmp_path / "run", model=tmp_path / "both.safetensors"))
    assert flagged(tmp_path / "run") < flagged(weedy.out) / 2
    untaught, both = (load_model(path).network.state_dict() for path in (FROZEN_MODEL, tmp_path / "both.safetensors"))
    assert all(torch.equal(weight, both[name]) for name, weight in untaught.items())
    with pytest.raises(NdsError, match="made with the model both"):
        run(TeachJob(tmp_path / "run", tmp_path, "forgetful"))


def test_another_run_of_the_same_field_adds_to_its_marks_and_one_verdict_is_no_test(weedy, taught, tmp_path):
    first = taught[0].out / taught[0].file
    run(replace(weedy, out=tmp_path / "run", model=first))
    labels = write_shapes(
        tmp_path / "weeds.gpkg", [box(x - 9, y - 9, x + 9, y + 9) for x, y in UNWALKED], stress=[0] * 12
    )
    teaching = run(TeachJob(tmp_path / "run", tmp_path, "more", labels, first))
    assert (teaching.earlier_marks, teaching.right, teaching.is_better) == (10, None, False)


def test_teaching_needs_marks_on_the_field_and_a_plain_name(detected, tmp_path):
    far = write_shapes(tmp_path / "far.gpkg", [box(5000, 0, 5010, 10)], stress=[1])
    for labels in (None, far):
        with pytest.raises(NdsError, match="has no marks on ground"):
            run(TeachJob(detected, tmp_path, "x", labels))
    with pytest.raises(NdsError, match="needs a name"):
        TeachJob(detected, tmp_path, "../x")


def test_marks_that_show_no_gain_leave_the_map_as_it_was(weedy, tmp_path):
    """The weeds all look alike, so these verdicts contradict each other."""
    spots = [box(x - 9, y - 9, x + 9, y + 9) for x, y in WEEDS[:6]]
    labels = write_shapes(tmp_path / "muddled.gpkg", spots, stress=[0, 1] * 3)
    teaching = run(TeachJob(weedy.out, tmp_path, "muddled.safetensors", labels, FROZEN_MODEL))
    assert not teaching.is_better
    assert "the marks show no gain" in teaching.summary
    run(replace(weedy, out=tmp_path / "run", model=tmp_path / "muddled.safetensors"))
    assert np.array_equal(probability(tmp_path / "run"), probability(weedy.out), equal_nan=True)


def examples_with(*logits, verdicts):
    """Marks whose first feature is the logit and whose second is their paleness, on a field that is plainly healthy."""
    marked = torch.tensor([[[logit, 1.0]] * 4 for logit in logits])
    return Examples(marked, torch.tensor(verdicts), torch.tensor([[-6.0, 0]] * 50), torch.full((len(logits),), 0.01))


THRESHOLD = Method(Lesson.THRESHOLD, lambda marks: fit_threshold([marks], torch.tensor([0.0, 1])), 4, 4, 0.02)


def test_faint_false_alarms_raise_the_threshold_by_no_more_than_they_need():
    choice = choose(examples_with(0.6, 0.7, 0.6, 3, 4, verdicts=[0.0, 0, 0, 1, 1]), None, [THRESHOLD])
    assert choice.lesson == Lesson.THRESHOLD
    assert flags(choice.correction, torch.tensor([[0.7, 1], [1.1, 1]])).tolist() == [False, True]


def test_one_odd_mark_changes_nothing():
    assert choose(examples_with(0.6, -4, -4, 3, 4, verdicts=[0.0, 0, 0, 1, 1]), None, [THRESHOLD]).correction is None


def test_missed_patches_do_not_lower_the_threshold_onto_the_whole_field():
    examples = examples_with(-1, -1, -1, -5, -5, verdicts=[1.0, 1, 1, 0, 0])
    assert choose(examples, None, [THRESHOLD]).lesson == Lesson.THRESHOLD
    alike = replace(examples, unmarked=torch.tensor([[-1.0, 1]] * 50))
    assert choose(alike, None, [THRESHOLD]).lesson == Lesson.NOTHING


def test_a_model_that_was_taught_in_format_2_goes_on_learning(weedy, taught, tmp_path):
    teaching = run(replace(taught[0], out=tmp_path, model=STORED / "v2" / "taught.safetensors"))
    assert teaching.earlier_marks > 0
    assert len(unpack(load_model(tmp_path / teaching.file).lessons)) == 2
