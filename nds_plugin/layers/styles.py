"""How results look. Outlines, hatching and tints leave the crop in view, and none is the yellow of its symptom."""

from typing import Any

from qgis.core import (
    Qgis,
    QgsBilinearRasterResampler,
    QgsCategorizedSymbolRenderer,
    QgsColorRampLegendNodeSettings,
    QgsColorRampShader,
    QgsEditorWidgetSetup,
    QgsFillSymbol,
    QgsGradientColorRamp,
    QgsGradientStop,
    QgsLayerTreeLayer,
    QgsMapLayerLegendUtils,
    QgsPalLayerSettings,
    QgsProperty,
    QgsRasterLayer,
    QgsRasterShader,
    QgsRenderContext,
    QgsRendererCategory,
    QgsSingleBandPseudoColorRenderer,
    QgsSingleSymbolRenderer,
    QgsSymbolLayer,
    QgsTextBufferSettings,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor

from nds_plugin.jobs import zoning
from nds_plugin.jobs.colours import PROBABILITY_RAMP
from nds_plugin.jobs.options import THRESHOLD
from nds_plugin.translation import tr

Ramp = dict[float, tuple[int, int, int, int]]  # red, green, blue and opacity at each value
OUTLINES_ONLY = "nds_outlines_only"  # a variable, by which a map canvas leaves the classes of zones unfilled
PATCH_COLOUR = "#ff2fb4"
ZONE_COLOUR = "#00d0ff"
SUFFICIENCY_RAMP: Ramp = {
    0.8: (130, 0, 70, 190),
    0.85: (205, 30, 120, 180),
    0.9: (245, 130, 185, 170),
    0.95: (240, 235, 240, 140),
    1.0: (110, 200, 195, 130),
    1.05: (0, 120, 140, 150),
}
CHECK_LOOK = {"style": "b_diagonal", "color": "#1a1a1a", "outline_color": "#1a1a1a"}
NO_SPRAY_LOOK = {"style": "f_diagonal", "color": "#d7191c", "outline_color": "#d7191c"}


def _other_zones() -> dict[str, tuple[str, dict[str, str]]]:
    return {
        zoning.CHECK: (tr("Check strip: left untreated"), CHECK_LOOK),
        zoning.NO_SPRAY: (tr("No spray"), NO_SPRAY_LOOK),
        zoning.UNSURE: (
            tr("Unsure: base rate"),
            {"style": "f_diagonal", "color": "#ff9100", "outline_color": "#ff9100", "outline_width": "0.3"},
        ),
        zoning.UNSEEN: (
            tr("Not seen: base rate"),
            {"style": "diagonal_x", "color": "#909090", "outline_color": "#606060"},
        ),
        zoning.HEALTHY: (tr("No stress found: base rate"), {"style": "no", "outline_color": "#404040"}),
    }


def probability_ramp(threshold: float) -> Ramp:
    """Its middle moves with the threshold, so that the same colours always mean stress."""
    return {
        2 * at * threshold if at < 0.5 else 1 - 2 * (1 - at) * (1 - threshold): rgba
        for at, rgba in PROBABILITY_RAMP.items()
    }


def style_probability(layer: QgsRasterLayer, threshold: float = THRESHOLD.default) -> None:
    """A tint that deepens with the probability."""
    _tint(layer, 1, probability_ramp(threshold), "{:.0%}")


def style_sufficiency(layer: QgsRasterLayer, band: int = 1) -> None:
    """Teal at the reference, and from pink to dark red where the crop is short. Band 1 is the latest flight."""
    _tint(layer, band, SUFFICIENCY_RAMP, "{:.2f}")


def sufficiency_colour(sufficiency: float) -> QColor:
    """The map's colour, made opaque."""
    lowest, highest = min(SUFFICIENCY_RAMP), max(SUFFICIENCY_RAMP)
    stops = [
        QgsGradientStop((at - lowest) / (highest - lowest), QColor(*rgba[:3])) for at, rgba in SUFFICIENCY_RAMP.items()
    ]
    ramp = QgsGradientColorRamp(stops[0].color, stops[-1].color, False, stops[1:-1])
    return ramp.color(min(1, max(0, (sufficiency - lowest) / (highest - lowest))))


def drop_band_name(node: QgsLayerTreeLayer) -> None:
    """Takes out of a tinted raster's legend its first line, which is like 'Band 1 (Gray)'."""
    layer = node.layer()
    if isinstance(layer.renderer(), QgsSingleBandPseudoColorRenderer):
        QgsMapLayerLegendUtils.setLegendNodeOrder(
            node, list(range(1, len(layer.renderer().legendSymbologyItems()) + 1))
        )
        layer.legendChanged.emit()


def _tint(layer: QgsRasterLayer, band: int, colours: Ramp, form: str) -> None:
    ramp = QgsColorRampShader(min(colours), max(colours))
    stops = [QgsColorRampShader.ColorRampItem(at, QColor(*rgba), form.format(at)) for at, rgba in colours.items()]
    stops[0].label = tr("{0} or less").format(stops[0].label)
    ramp.setColorRampItemList(stops)
    legend = QgsColorRampLegendNodeSettings()
    legend.setUseContinuousLegend(False)
    ramp.setLegendSettings(legend)
    shader = QgsRasterShader()
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), band, shader)
    renderer.setClassificationMin(min(colours))
    renderer.setClassificationMax(max(colours))
    renderer.setOpacity(layer.opacity())
    layer.setRenderer(renderer)
    layer.resampleFilter().setZoomedInResampler(QgsBilinearRasterResampler())
    layer.triggerRepaint()


def style_boundary(layer: QgsVectorLayer) -> None:
    """A thin dark outline."""
    _outline(layer, "#1a1a1a", 0.2)


def style_patches(layer: QgsVectorLayer) -> None:
    """Outlines with their numbers. Where those would collide, the larger patch keeps its own."""
    _outline(layer, PATCH_COLOUR, 0.45)
    halo = QgsTextBufferSettings()
    halo.setEnabled(True)
    halo.setColor(QColor("#40002a"))
    halo.setSize(0.8)
    text = QgsTextFormat()
    text.setColor(QColor("white"))
    text.setForcedBold(True)
    text.setSize(9)
    text.setBuffer(halo)
    numbers = QgsPalLayerSettings()
    numbers.fieldName = "id" if "id" in layer.fields().names() else "fid"
    numbers.placement = Qgis.LabelPlacement.AroundPoint  # QGIS finds no place outside some thin polygons
    numbers.centroidInside = True
    numbers.dist = 1.5
    numbers.setFormat(text)
    numbers.thinningSettings().setMinimumFeatureSize(2)
    by_size = QgsProperty.fromExpression('clamp(0, 10 + 3 * log10("area_ha"), 10)')
    numbers.dataDefinedProperties().setProperty(QgsPalLayerSettings.Property.Priority, by_size)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(numbers))
    layer.setLabelsEnabled(True)


def _outline(layer: QgsVectorLayer, colour: str, width_mm: float) -> None:
    """Round joins would look no different at this width, and take three times as long on a staircase of pixels."""
    look = {"style": "no", "outline_color": colour, "outline_width": str(width_mm), "joinstyle": "bevel"}
    layer.setRenderer(QgsSingleSymbolRenderer(QgsFillSymbol.createSimple(look)))


def style_new(layer: QgsVectorLayer) -> None:
    """Plain white."""
    layer.setRenderer(QgsSingleSymbolRenderer(QgsFillSymbol.createSimple({"color": "white", "outline_style": "no"})))


def style_marks(layer: QgsVectorLayer) -> None:
    """Dotted outlines, orange where confirmed and grey where ruled out."""

    def look(colour: str) -> dict[str, str]:
        return {"style": "no", "outline_color": colour, "outline_width": "0.8", "outline_style": "dot"}

    _categorise(layer, "stress", {1: (tr("Confirmed"), look("#ff7f00")), 0: (tr("Ruled out"), look("#a0a0a0"))})


def style_zones(layer: QgsVectorLayer, classes: list[str]) -> None:
    """An outline for spot treatment, or a tint for each of several classes, which are worst first."""
    looks = {}
    for place, name in enumerate(classes):
        colour = class_colour(place, len(classes))
        colour.setAlpha(150)
        fill = {"color": colour.name(QColor.NameFormat.HexArgb)} if len(classes) > 1 else {"style": "no"}
        label = tr("Treat: {0}").format(name.removeprefix(f"{zoning.STRESS}: ")) if len(classes) > 1 else tr("Treat")
        looks[name] = (label, fill | {"outline_color": ZONE_COLOUR, "outline_width": "0.3"})
    _categorise(layer, "class", looks | _other_zones())
    if len(classes) > 1:
        fill = QgsProperty.fromExpression(f"if(@{OUTLINES_ONLY}, 'no', 'solid')")
        for symbol in layer.renderer().symbols(QgsRenderContext())[: len(classes)]:
            symbol.symbolLayer(0).setDataDefinedProperty(QgsSymbolLayer.Property.FillStyle, fill)


def class_colour(place: int, count: int) -> QColor:
    """Of one of `count` classes, counted from the worst, which is deepest."""
    return blue(1 - place / count) if count > 1 else QColor(ZONE_COLOUR)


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
