"""The grower's report and the cab sheet, read back from their PDFs."""

import shutil
import subprocess
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import processing
import pytest
import rasterio
from qgis.core import (
    QgsLayoutItem,
    QgsLayoutItemMap,
    QgsLayoutItemPage,
    QgsLayoutItemPicture,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProject,
)
from qgis.PyQt.QtGui import QDesktopServices

from nds_plugin.agronomy.measures import US
from nds_plugin.agronomy.products import Product
from nds_plugin.agronomy.totals import Costs, RateArea
from nds_plugin.bundled import ICON
from nds_plugin.jobs.rates import Rates
from nds_plugin.jobs.report import ReportJob
from nds_plugin.jobs.requests import ExportJob, MapJob, MarkJob, Note, ZonesJob
from nds_plugin.jobs.zoning import ZoneSettings
from nds_plugin.records.run import read_run
from nds_plugin.reports.cab_sheet import write_cab_sheet
from nds_plugin.reports.contents import Details
from nds_plugin.reports.grower import read_contents, write_report
from nds_plugin.ui.report_dialog import ReportDialog
from tests.fields import STORED, box, flights, wgs84
from tests.plugin.conftest import settle, wait_for
from tests.plugin.test_processing import provider  # noqa: F401 - a fixture that registers the algorithms
from tests.scouts import write_photo

RATES = Rates((60, 40), "lb N/ac", product=Product("UAN 28"))
NOTE = "Firing <b>low</b> & [% 1 + 1 %]"


@pytest.fixture
def project():
    project = QgsProject()
    yield project
    project.clear()


@pytest.fixture(scope="module")
def season(run, paths, tmp_path_factory):
    """A field that was mapped in June, treated with check strips, and mapped and scouted in July."""
    field = tmp_path_factory.mktemp("farm") / "North"
    run(MapJob(flights(paths[:2]), field / "june", field=field))
    zoning = run(ZonesJob(field / "june", ZoneSettings(check_strips=2), RATES))
    job = ExportJob(field / "june" / zoning.file, field / "stick", "dji", RATES)
    export = run(job)
    run(MapJob(flights(paths), field / "july", field=field))
    write_photo(field.parent / "leaf.jpg")
    rows = ["patch,verdict,cause,note,photo,N %", f"1,yes,nitrogen,{NOTE},leaf.jpg,2.1", "2,yes,weeds,,,"]
    (field.parent / "notes.csv").write_text("\n".join(rows))
    run(MarkJob(field / "july", field.parent / "notes.csv"))
    return field, job, export, zoning.settings


def pages_of(pdf):
    """The words of each page."""
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    text = subprocess.run(["pdftotext", "-layout", pdf, "-"], check=True, capture_output=True).stdout.decode()
    return [" ".join(normalize("NFKC", page).split()) for page in text.split("\f")[:-1]]


def items(layout, kind):
    return [item for item in layout.items() if isinstance(item, kind)]


def test_the_report_tells_the_whole_season_in_us_units(run, season, project, tmp_path):
    job = ReportJob(season[0] / "july", tmp_path / "report")
    costs = Costs(price=1.5, crop_price=4.5, pass_cost=8, currency="$")
    comments = "Side-dress now.\n" + "Then wait for rain. " * 400 + "The end."
    details = Details(consultant="Sample Agronomy", comments=comments, logo=ICON, costs=costs, measures=US)
    pdf, layout = write_report(read_contents(job, run(job), details), project)
    text = " ".join(pages_of(pdf))
    for words in (
        "North",
        "Sample Agronomy",
        "The end.",
        "How short the crop is",
        "through the season",
        f"Patch 1 · Confirmed: nitrogen {NOTE} Lab: N % 2.1",
        "Not for fertiliser: weeds",
        "(60 lb N/ac)",
        "The product costs $",
        "Check strips, left untreated",
    ):
        assert words in text
    assert not {"ha", "m"} & set(text.replace(".", " ").split())
    assert text.count("rain.") == 400
    pictures = items(layout, QgsLayoutItemPicture)
    assert len(pictures) == 1 + 4 + 1  # the logo, a chart for each patch, and the photo
    assert not any(picture.isMissingImage() for picture in pictures)
    for item in set(items(layout, QgsLayoutItem)) - set(items(layout, QgsLayoutItemPage)):
        assert layout.pageCollection().page(item.page()).sceneBoundingRect().contains(item.sceneBoundingRect())


def test_processing_leaves_a_layout_that_can_be_edited_after_its_folder_has_moved(season, project, tmp_path):
    context = QgsProcessingContext()
    context.setProject(project)
    given = {"RUN": str(season[0] / "july"), "COMMENTS": "Rip in autumn.", "PRICE": "1,5", "CURRENCY": "€"}
    written = processing.run("nds:report", given | {"OUTPUT": str(tmp_path / "report")}, context=context)
    assert all(words in " ".join(pages_of(written["FILE"])) for words in ("Rip in autumn.", "costs €", " ha "))
    assert [layout.name() for layout in project.layoutManager().layouts()] == ["Report: North, 2026-07-14"]
    project.clear()
    assert project.read(str((tmp_path / "report").rename(tmp_path / "moved") / "report.qgz"))
    (layout,) = project.layoutManager().layouts()
    assert all(
        view.layers() and all(own.isValid() for own in view.layers()) for view in items(layout, QgsLayoutItemMap)
    )
    assert not any(picture.isMissingImage() for picture in items(layout, QgsLayoutItemPicture))


def test_the_button_remembers_the_consultant_and_adds_a_layout_each_time(dock, season, monkeypatch):
    opened = []
    monkeypatch.setattr(QDesktopServices, "openUrl", opened.append)  # which would start a PDF viewer
    dock.open_run(season[0] / "july")
    settle(dock)
    for count in (1, 2):
        dock.report.click()
        dialog = dock.report.findChildren(ReportDialog)[-1]
        if count == 1:
            dialog.consultant.setText("Sample Agronomy")
            dialog.comments.setPlainText("Rip in autumn.")
            dialog.figures["price"].setText("1,5")
        dialog.buttons.accepted.emit()
        wait_for(lambda count=count: len(opened) == count or dock.activity.message.is_problem)
    text = " ".join(pages_of(opened[1].toLocalFile()))
    assert all(words in text for words in ("Sample Agronomy", "Rip in autumn.", "The product costs"))
    assert len(QgsProject.instance().layoutManager().layouts()) == len({url.path() for url in opened}) == 2


def test_a_logo_that_is_no_picture_is_refused_before_anything_is_written(detected, tmp_path):
    given = {"RUN": str(detected), "LOGO": str(detected / "run.json"), "OUTPUT": str(tmp_path / "report")}
    with pytest.raises(QgsProcessingException, match="cannot be read as a picture"):
        processing.run("nds:report", given)
    assert not (tmp_path / "report").exists()


def test_a_run_of_release_0_2_1_gets_a_report_of_what_it_has(run, project, tmp_path):
    job = ReportJob(shutil.copytree(STORED / "0.2.1/run", tmp_path / "old"), tmp_path / "report")
    facts = run(job)
    text = " ".join(pages_of(write_report(read_contents(job, facts, Details()), project)[0]))
    assert "1 0.43 ha Not scouted" in text
    assert not any(words in text for words in ("ufficiency", "Comments", "scouting found", "rescription", "Did it"))


def test_the_cab_sheet_of_a_dji_job_leads_with_the_metric_rates_in_its_file(season):
    field, job, export, settings = season
    (text,) = pages_of(write_cab_sheet(job, export, Costs(tank=10), read_run(field / "june"), settings))
    with rasterio.open(job.out / export.files[0]) as dataset:
        *_, lower, higher = np.unique(dataset.read(1, masked=True).compressed())
    assert f"{higher:.2f} L/ha" in text
    assert f"{lower:.2f} L/ha" in text
    assert all(
        words in text
        for words in ("Worst · 20.08 gal/ac", "CHECK STRIP", "Boom sprayer", "Tank loads of 10 gal", " ft")
    )


def test_the_cab_sheet_stays_on_one_page_with_many_rates(season):
    field, job, export, _ = season
    areas = tuple(RateArea(rate, 0.1) for rate in range(30, 0, -1))
    crowded = replace(export, totals=replace(export.totals, areas=areas))
    (text,) = pages_of(write_cab_sheet(replace(job, format="isoxml"), crowded, Costs(), read_run(field / "june")))
    assert all(words in text for words in ("30 gal/ac", "22 lower rates", "Down to 1 gal/ac", export.files[0]))


def test_ground_that_is_marked_as_short_outside_the_patches_is_counted_and_drawn(run, own_run, project, tmp_path):
    run(MarkJob(own_run, drawn=Note(wgs84(box(130, 210, 190, 270)), stress=True)))
    job = ReportJob(own_run, tmp_path / "report")
    facts = run(job)
    front = pages_of(write_report(read_contents(job, facts, Details()), project)[0])[0]
    assert f"{facts.flagged_ha + 0.36:.2f} ha" in front
    assert "0.36 ha outside the numbered patches" in front
    assert project.mapLayersByName("Marked as short")[0].featureCount() == 1
