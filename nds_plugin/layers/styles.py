"""How results look. Only the probability is filled, so that the flight and the other layers show through."""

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

from nds_plugin.jobs.colours import PROBABILITY_RAMP
from nds_plugin.jobs.results import ZoneClass

_ZONE_LOOKS = {
    ZoneClass.STRESS: ("Treat", {"style": "no", "outline_color": "#00beff", "outline_width": "0.5"}),
    ZoneClass.HEALTHY: ("No stress found: base rate", {"style": "no", "outline_color": "#404040"}),
    ZoneClass.UNSEEN: ("Not seen: base rate", {"style": "diagonal_x", "color": "#909090", "outline_color": "#606060"}),
}


def style_probability(layer: QgsRasterLayer) -> None:
    ramp = QgsColorRampShader(min(PROBABILITY_RAMP), max(PROBABILITY_RAMP))
    stops = [QgsColorRampShader.ColorRampItem(at, QColor(*rgba), f"{at:.0%}") for at, rgba in PROBABILITY_RAMP.items()]
    stops[0].label += " or less"
    ramp.setColorRampItemList(stops)
    legend = QgsColorRampLegendNodeSettings()
    legend.setUseContinuousLegend(False)
    ramp.setLegendSettings(legend)
    shader = QgsRasterShader()
    shader.setRasterShaderFunction(ramp)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(min(PROBABILITY_RAMP))
    renderer.setClassificationMax(max(PROBABILITY_RAMP))
    layer.setRenderer(renderer)


def style_patches(layer: QgsVectorLayer) -> None:
    outline = QgsFillSymbol.createSimple({"style": "no", "outline_color": "#1a1a1a", "outline_width": "0.2"})
    layer.setRenderer(QgsSingleSymbolRenderer(outline))


def style_zones(layer: QgsVectorLayer) -> None:
    categories = []
    for kind, (label, look) in _ZONE_LOOKS.items():
        symbol = QgsFillSymbol.createSimple(look)
        symbol.symbolLayer(0).setRenderingPass(int(kind is ZoneClass.STRESS))  # its outline goes over its neighbours'
        categories.append(QgsRendererCategory(kind.value, symbol, label))
    renderer = QgsCategorizedSymbolRenderer("class", categories)
    renderer.setUsingSymbolLevels(True)
    layer.setRenderer(renderer)
    choices = [{label: kind.value} for kind, (label, _) in _ZONE_LOOKS.items()]
    layer.setEditorWidgetSetup(layer.fields().indexOf("class"), QgsEditorWidgetSetup("ValueMap", {"map": choices}))
