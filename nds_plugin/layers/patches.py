"""A run's patches as the dock lists them, each with what scouts said of it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from qgis.core import QgsFeature, QgsFeatureRequest, QgsGeometry, QgsGeometryEngine, QgsProject, QgsVectorLayer

from nds_plugin.agronomy.causes import is_seasonal
from nds_plugin.agronomy.coverage import JUDGED_SHARE, is_judged
from nds_plugin.agronomy.seasons import Visit
from nds_plugin.layers.inputs import layer_file
from nds_plugin.records.disk import stamp_of
from nds_plugin.records.run import patches_of, unsure_of

Row = dict[str, Any]


@dataclass(frozen=True)
class Patch:
    """Runs of earlier releases have no sufficiency or status."""

    number: int
    shape: QgsGeometry
    columns: Row


@dataclass(frozen=True)
class Mark:
    """Ground that a scout has judged."""

    shape: QgsGeometry
    columns: Row

    def area_on(self, patch: Patch) -> float:
        """How much ground it shares with the patch."""
        may_meet = self.shape.boundingBoxIntersects(patch.shape)
        meets = may_meet and self._prepared.intersects(patch.shape.constGet())
        return _shared_area(bytes(self.shape.asWkb()), bytes(patch.shape.asWkb())) if meets else 0

    @cached_property
    def _prepared(self) -> QgsGeometryEngine:
        """A sprawling mark has most patches within its bounds, and cutting it by each would be slow."""
        engine = QgsGeometry.createGeometryEngine(self.shape.constGet())
        engine.prepareGeometry()
        return engine


def read_patches(zones: QgsVectorLayer) -> list[Patch]:
    """Those that go with `zones`, largest first."""
    path = patches_of(layer_file(zones))
    return list(_read(path, stamp_of(path)))


def read_unsure(zones: QgsVectorLayer, marks: list[Mark]) -> list[Patch]:
    """The unsure blocks that go with `zones`, less those that `marks` have mostly answered."""
    path = unsure_of(layer_file(zones))
    blocks = _read(path, stamp_of(path)) if path.exists() else ()
    return [block for block in blocks if not _is_answered(block, marks)]


def read_marks(marks: QgsVectorLayer, zones: QgsVectorLayer, visit: Visit) -> list[Mark]:
    """Those that hold for the run of `zones`, in its CRS."""
    request = QgsFeatureRequest().setDestinationCrs(zones.crs(), QgsProject.instance().transformContext())
    found = (Mark(feature.geometry(), _row(feature)) for feature in marks.getFeatures(request))
    return [mark for mark in found if not _has_lapsed(mark, visit)]


def marked_apart(marks: list[Mark], patches: list[Patch]) -> list[Patch]:
    """The marks that lie mostly on no patch, such as drawn ones, in the form of patches with numbers under 0."""

    def is_apart(mark: Mark) -> bool:
        return bool(sum(map(mark.area_on, patches)) < JUDGED_SHARE * mark.shape.area())

    shapes = [mark.shape for mark in marks if is_apart(mark)]
    return [Patch(-place, shape, {"area_ha": shape.area() / 10_000}) for place, shape in enumerate(shapes, 1)]


def marks_on(patch: Patch, marks: list[Mark]) -> list[tuple[Mark, float]]:
    """The marks that may lie on the patch, each with the share of it that it covers."""
    near = [mark for mark in marks if mark.shape.boundingBoxIntersects(patch.shape)]
    return [(mark, mark.area_on(patch) / patch.shape.area()) for mark in near]


@lru_cache(maxsize=256)  # a click changes one mark, and the table asks about them all
def _shared_area(one_wkb: bytes, other_wkb: bytes) -> float:
    one = QgsGeometry()
    one.fromWkb(one_wkb)
    other = QgsGeometry()
    other.fromWkb(other_wkb)
    return float(one.intersection(other).area())


def _is_answered(block: Patch, marks: list[Mark]) -> bool:
    area_m2 = block.shape.area()
    return is_judged(area_m2, area_m2 * sum(share for _, share in marks_on(block, marks)))


@lru_cache(maxsize=4)  # several steps ask for the same ones after each click
def _read(path: Path, stamp: object) -> tuple[Patch, ...]:
    layer = QgsVectorLayer(str(path), options=QgsVectorLayer.LayerOptions(loadDefaultStyle=False))
    rows = [(feature, _row(feature)) for feature in layer.getFeatures()]
    return tuple(Patch(row.get("id", feature.id()), feature.geometry(), row) for feature, row in rows)


def _row(feature: QgsFeature) -> Row:
    """Without its empty values, for which each version of QGIS has another word."""
    return {name: value for name, value in feature.attributeMap().items() if isinstance(value, str | int | float)}


def _has_lapsed(mark: Mark, visit: Visit) -> bool:
    own = Visit.of_mark(mark.columns.get("flown"), mark.columns.get("mapped"), visit)
    is_of_one_crop = is_seasonal(bool(mark.columns.get("stress")), mark.columns.get("cause", ""))
    return is_of_one_crop and not own.shares_season_with(visit)
