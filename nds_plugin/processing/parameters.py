"""Options as Processing parameters, and the values that they were given."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterString,
    QgsVectorLayer,
)

from nds_plugin.jobs import options
from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.numbers import format_number
from nds_plugin.jobs.option import NUMERIC, Form, Option, options_of
from nds_plugin.layers.inputs import ab_line_near, no_spray_near, save_layer, table_file
from nds_plugin.translation import tr

# Options whose files are taken as layers, so that selected features and unsaved layers serve too.
_LAYERS = {
    options.REFERENCE: Qgis.ProcessingSourceType.VectorPolygon,
    options.PLANTING: Qgis.ProcessingSourceType.Vector,  # tables too
}


def parameter_name(name: str) -> str:
    """`min-area` is MIN_AREA."""
    return name.upper().replace("-", "_")


def parameters_for(option: Option) -> Iterator[QgsProcessingParameterDefinition]:
    """One, or two for a switch that can also be left unset, since a check box cannot."""
    name = parameter_name(option.name)
    label = f"{tr(option.label)} ({option.unit})" if option.unit else tr(option.label)
    yield _parameter(option, name, label)
    if option.opposite:
        yield QgsProcessingParameterBoolean(parameter_name(option.opposite), tr("Never: {0}").format(label), False)


def help_for(option: Option) -> str:
    """The option's help, and how to write it here."""
    sentences = [tr(option.help)]
    if option.form == Form.NUMBERS:
        sentences.append(tr("Write several like 80; 120."))
    if option.unset:
        sentences.append(tr("If it is left empty: {0}.").format(tr(option.unset)))
    return " ".join(sentences)


def _parameter(option: Option, name: str, label: str) -> QgsProcessingParameterDefinition:
    shapes = Qgis.ProcessingSourceType
    match option.form:
        case Form.SWITCH:
            return QgsProcessingParameterBoolean(name, label, False)
        case Form.CHOICE | Form.CHOICES:
            is_list = option.form == Form.CHOICES
            default = option.default or None
            return QgsProcessingParameterEnum(
                name, label, list(option.choices), is_list, default, default is None, usesStaticStrings=True
            )
        case Form.FILE if option in _LAYERS:
            return QgsProcessingParameterFeatureSource(name, label, [_LAYERS[option]], optional=True)
        case Form.FILE:
            return QgsProcessingParameterFile(name, label, optional=True)
        case Form.FOLDER:
            return QgsProcessingParameterFile(name, label, Qgis.ProcessingFileParameterBehavior.Folder, optional=True)
        case Form.LINE:
            return QgsProcessingParameterFeatureSource(name, label, [shapes.VectorLine], optional=True)
        case Form.SHAPES:
            return QgsProcessingParameterMultipleLayers(name, label, shapes.VectorAnyGeometry, optional=True)
    # Numbers are text too: QGIS's own number parameter reads 12,5 as 0, and its box reads it as 125.
    shown = format_number(option.default) if isinstance(option.default, int | float) else None
    return QgsProcessingParameterString(name, label, shown, optional=True)


@dataclass(frozen=True)
class Given:
    """The values of an algorithm's parameters. Those left empty are None."""

    algorithm: QgsProcessingAlgorithm
    parameters: dict[str, Any]
    context: QgsProcessingContext

    def get(self, kind: str, name: str) -> Any:
        """As `parameterAs<kind>` gives it."""
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context)

    def text(self, name: str) -> str:
        """Without spaces at its ends."""
        return str(self.get("String", name)).strip()

    def path(self, name: str, kind: str = "File") -> Path | None:
        """An absolute path."""
        path = self.get(kind, name)
        return Path(path).absolute() if path else None

    def layer(self, name: str) -> QgsVectorLayer | None:
        """A copy of just the features that Processing would use, such as the selected ones."""
        source = self.get("Source", name)
        if source is None:
            if self.parameters.get(name):
                raise NdsError(self.algorithm.invalidSourceError(self.parameters, name))
            return None
        source.setInvalidGeometryCheck(Qgis.InvalidGeometryCheck.NoCheck)  # the engine repairs them
        return source.materialize(QgsFeatureRequest())

    def layers(self, name: str) -> list[QgsMapLayer]:
        """All that are named. QGIS itself would pass over one that it cannot open."""
        layers = list(self.get("LayerList", name))
        named = self.parameters.get(name) or []
        if len(layers) < len(named if isinstance(named, list) else [named]):
            raise NdsError(f"A layer of {name} cannot be opened: check each path.")
        return layers

    def values(self, kind: type, field: QgsMapLayer | None = None) -> dict[str, Any]:
        """What was given for each option of `kind`, as `jobs.option.build` takes it. Shapes are those near `field`."""
        return {option.name: self.value(option, field) for _, option in options_of(kind)}

    def value(self, option: Option, field: QgsMapLayer | None = None) -> Any:
        """What was given for one option."""
        name = parameter_name(option.name)
        match option.form:
            case Form.SWITCH if option.opposite:
                return self._one_way(option)
            case Form.CHOICES:
                return list(filter(None, self.get("EnumStrings", name)))
            case Form.FILE if option in _LAYERS:
                if table := table_file(self.get("VectorLayer", name)):
                    return table
                layer = self.layer(name)
                folder = self.algorithm.engine().scratch_folder()
                return None if layer is None else save_layer(layer, folder / f"{option.name}.gpkg")
            case Form.FILE | Form.FOLDER:
                return self.path(name)
            case Form.LINE:
                line = self.layer(name)
                return None if line is None else ab_line_near(line, field)
            case Form.SHAPES:
                return no_spray_near(self.layers(name), field, options.SETBACK.maximum)
        given = self.parameters.get(name)
        return given if option.form in NUMERIC and isinstance(given, int | float | list) else self.text(name)

    def _one_way(self, option: Option) -> bool | None:
        is_on, is_off = (option.parse(self.text(parameter_name(name))) for name in (option.name, option.opposite))
        if is_on and is_off:
            raise NdsError(f"{parameter_name(option.name)} and {parameter_name(option.opposite)} conflict: give one.")
        return bool(is_on) if is_on or is_off else None
