"""The Map step: what the run found, in a few large figures, and all that it has to say."""

from dataclasses import replace
from html import escape

from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QLabel, QPushButton, QWidget

from nds_plugin.jobs.results import Run, Zoning
from nds_plugin.layers.patches import read_patches
from nds_plugin.layers.views import View, overlay_of
from nds_plugin.settings import measures
from nds_plugin.translation import tr
from nds_plugin.ui.histogram import Histogram
from nds_plugin.ui.view_bar import ViewBar
from nds_plugin.ui.widgets import PLAIN_TINT, QUESTION_TINT, Message, column, primary, row, scrolling, weighty, worded
from nds_plugin.ui.zones_panel import ZonesPanel


class Figure(QLabel):
    """A large figure over its caption."""

    def __init__(self) -> None:
        super().__init__(alignment=Qt.AlignmentFlag.AlignCenter, textFormat=Qt.TextFormat.RichText)
        self.setStyleSheet(f"QLabel {{ background: {PLAIN_TINT}; border-radius: 3px; padding: 4px }}")
        self.plain = ""

    def show_figure(self, figure: str, caption: str) -> None:
        """Shows these in place of the last."""
        self.plain = f"{figure} {caption}"
        self.setText(f"<span style='font-size: x-large'><b>{escape(figure)}</b></span><br>{escape(caption)}")


class MapPage(QWidget):
    """It ends in a rate and Export, so that spot treatment needs no further step."""

    def __init__(self, zones: ZonesPanel, views: ViewBar, unsure: QWidget) -> None:
        super().__init__()
        self._zones = zones
        self.stressed = Figure()
        self.stressed.setToolTip(tr("The patches, less what scouts ruled out, and with what they added."))
        self.patches = Figure()
        self.severity = Figure()
        self.histogram = Histogram()
        self.notes = Message()
        self.problem = Message()
        self.redraw = QPushButton(zones.redraw.text(), clicked=zones.redraw.click)
        self.outline = QPushButton(
            tr("Choose or confirm the field's outline…"), styleSheet=f"background: {QUESTION_TINT}"
        )
        self.export = primary(tr("Export…"))
        self.foot = row(self.export)
        figures = row(self.stressed, self.patches, self.severity)
        self.setLayout(
            column(
                figures,
                zones,
                unsure,
                scrolling(self.problem, self.redraw, self.outline, self.histogram, self.notes),
                self.foot,
                stretch=3,
            )
        )
        zones.changed.connect(self._refresh)
        views.changed.connect(self._count)

    def _count(self) -> None:
        zones = self._zones.layer
        node = None if zones is None else overlay_of(zones, View.SUFFICIENCY)
        self.histogram.show_layer(None if node is None else node.layer())

    def _refresh(self) -> None:
        zones = self._zones
        note = zones.note
        layer = zones.layer
        if note is None or layer is None:
            return
        zoning = note.zoning
        count = len(read_patches(layer))
        share = tr("forecast, {0:.1%}") if zones.run and zones.run.ahead else tr("stressed, {0:.1%}")
        share = share.format(zoning.stressed_ha / zoning.field_ha)
        self.stressed.show_figure(measures().area(zoning.stressed_ha), share)
        self.patches.show_figure(str(count), tr("patch") if count == 1 else tr("patches"))
        self._show_severity(zoning, zones.run)
        self.notes.say(*_notes(zones.run, zoning, count) if zones.run else ())
        self.outline.setVisible(zones.run is not None and zones.run.boundary is None)
        self.redraw.setVisible(zones.awaits_click)
        self.problem.say(zones.message.plain if zones.message.is_problem else zones.outdated, problem=True)

    def _show_severity(self, zoning: Zoning, run: Run | None) -> None:
        of_field = run.sufficiency.latest.mean if run and run.sufficiency else None
        level = zoning.stress_sufficiency or of_field
        ground = tr("Of the stressed ground.") if zoning.stress_sufficiency else tr("Of the whole field.")
        self.severity.show_figure(f"{level or 0:.2f}", tr("sufficiency"))
        self.severity.setToolTip(f"{ground} {tr('The reference has 1, and under 0.95 is short.')}")
        self.severity.setVisible(level is not None)


def _notes(run: Run, zoning: Zoning, patches: int) -> list[str]:
    lines = []
    if run.ahead:
        forecast = tr("This is a forecast, {0} days ahead. It is mostly today's map, so fly again before you treat.")
        lines.append(forecast.format(run.days_ahead))
    if patches:
        lines.append(tr("Water, sulphur and disease also yellow a crop: scout before you treat."))
    else:
        lines.append(replace(run, patches=0, zoning=replace(zoning, unsure_ha=0)).summary_in(measures()))
    return [*lines, run.sufficiency.method if run.sufficiency else "", *worded(*weighty(run.notices))]
