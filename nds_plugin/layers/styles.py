"""How results look. Outlines and hatching let the flight and the probability show through."""

from typing import Any

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsColorRampLegendNodeSettings,
    QgsColorRampShader,
    QgsEditorWidgetSetup,
    QgsFillSymbol,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsVectorLayer,
)
from qgis.PyQt.QtGui import QColor

from nds_plugin.jobs import zoning
from nds_plugin.jobs.colours import PROBABILITY_RAMP
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.translation import tr

CHECK_LOOK = {"style": "b_diagonal", "color": "#1a1a1a", "outline_color": "#1a1a1a"}
NO_SPRAY_LOOK = {"style": "f_diagonal", "color": "#d7191c", "outline_color": "#d7191c"}


def _other_zones() -> dict[str, tuple[str, dict[str, str]]]:
    return {
        zoning.CHECK: (tr("Check strip: left untreated"), CHECK_LOOK),
        zoning.NO_SPRAY: (tr("No spray"), NO_SPRAY_LOOK),
        zoning.UNSEEN: (
            tr("Not seen: base rate"),
            {"style": "diagonal_x", "color": "#909090", "outline_color": "#606060"},
        ),
        zoning.HEALTHY: (tr("No stress found: base rate"), {"style": "no", "outline_color": "#404040"}),
    }


def style_probability(layer: QgsRasterLayer, threshold: float = THRESHOLD.default) -> None:
    """Purple to yellow. The middle moves with the threshold, so that the same colours always mean stress."""
    colours = {
        2 * at * threshold if at < 0.5 else 1 - 2 * (1 - at) * (1 - threshold): rgba
        for at, rgba in PROBABILITY_RAMP.items()
    }
    ramp = QgsColorRampShader(min(colours), max(colours))
    stops = [QgsColorRampShader.ColorRampItem(at, QColor(*rgba), f"{at:.0%}") for at, rgba in colours.items()]
    stops[0].label = tr("{0} or less").format(stops[0].label)
    ramp.setColorRampItemList(stops)
    legend = QgsColorRampLegendNodeSettings()
    legend.setUseContinuousLegend(False)
    ramp.setLegendSettings(legend)
    shader = QgsRasterShader()
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(min(colours))
    renderer.setClassificationMax(max(colours))
    renderer.setOpacity(layer.opacity())
    layer.setRenderer(renderer)
    layer.triggerRepaint()


def style_patches(layer: QgsVectorLayer) -> None:
    """Thin dark outlines."""
    outline = QgsFillSymbol.createSimple({"style": "no", "outline_color": "#1a1a1a", "outline_width": "0.2"})
    layer.setRenderer(QgsSingleSymbolRenderer(outline))


def style_new(layer: QgsVectorLayer) -> None:
    """Plain white."""
    layer.setRenderer(QgsSingleSymbolRenderer(QgsFillSymbol.createSimple({"color": "white", "outline_style": "no"})))


def style_summary(layer: QgsVectorLayer) -> None:
    """Outlines only, so that a field's flight shows through: the more stress, the warmer."""
    looks = {
        "2": (tr("5% stressed or more"), "#f0f921"),
        "1": (tr("1% to 5%"), "#f89540"),
        "0": (tr("Under 1%"), "#8b0aa5"),
        "-1": (tr("Not mapped"), "#909090"),
    }
    outlines = {
        key: (label, {"style": "no", "outline_color": colour, "outline_width": "0.8"})
        for key, (label, colour) in looks.items()
    }
    _categorise(layer, "coalesce((stressed_percent >= 1) + (stressed_percent >= 5), -1)", outlines)


def style_marks(layer: QgsVectorLayer) -> None:
    """Dotted outlines, orange where confirmed and grey where ruled out."""

    def look(colour: str) -> dict[str, str]:
        return {"style": "no", "outline_color": colour, "outline_width": "0.8", "outline_style": "dot"}

    _categorise(layer, "stress", {1: (tr("Confirmed"), look("#ff7f00")), 0: (tr("Ruled out"), look("#a0a0a0"))})


def style_zones(layer: QgsVectorLayer, classes: int) -> None:
    """An outline for spot treatment, or a deeper blue for each further class."""
    looks = {}
    for grade, name in reversed(list(enumerate(zoning.stress_classes(classes), 1))):
        fill = {"color": blue(grade / classes).name()} if classes > 1 else {"style": "no", "outline_width": "0.5"}
        looks[name] = (
            tr("Treat: {0}").format(name) if classes > 1 else tr("Treat"),
            fill | {"outline_color": "#00beff"},
        )
    _categorise(layer, "class", looks | _other_zones())


def blue(depth: float) -> QColor:
    """From pale at 0 to deep at 1."""
    return QColor.fromHslF(0.58, 0.85, 0.9 - 0.6 * depth)


def _categorise(layer: QgsVectorLayer, column: str, looks: dict[Any, tuple[str, dict[str, str]]]) -> None:
    """Earlier categories are drawn over later ones, and the attribute table offers their labels."""
    categories = []
    for number, (value, (label, look)) in enumerate(looks.items()):
        symbol = QgsFillSymbol.createSimple(look)
        symbol.symbolLayer(0).setRenderingPass(len(looks) - number)
        categories.append(QgsRendererCategory(value, symbol, label))
    renderer = QgsCategorizedSymbolRenderer(column, categories)
    renderer.setUsingSymbolLevels(True)
    layer.setRenderer(renderer)
    choices = [{label: str(value)} for value, (label, _) in looks.items()]
    layer.setEditorWidgetSetup(layer.fields().indexOf(column), QgsEditorWidgetSetup("ValueMap", {"map": choices}))
