"""What the algorithms share: each makes a job on the main thread, has the worker do it, and hands back its files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from qgis.core import (
    Qgis,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
    QgsVectorLayer,
)

from nds_plugin.jobs.errors import NdsError
from nds_plugin.jobs.options import Option
from nds_plugin.jobs.requests import Job
from nds_plugin.layers.results import Output
from nds_plugin.translation import tr

if TYPE_CHECKING:
    from nds_plugin.worker.engine import Engine

GetEngine = Callable[[], "Engine"]
Outputs = dict[str, str | float]


class Algorithm(QgsProcessingAlgorithm):
    def __init__(self, engine: GetEngine) -> None:
        super().__init__()
        self.engine, self._refusal = engine, ""

    def make_job(self, given: "Given") -> Job:
        raise NotImplementedError

    def conclude(
        self, job: Any, result: Any, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Outputs:
        raise NotImplementedError

    def name(self) -> str:
        return type(self).__name__.lower()

    def createInstance(self) -> "Algorithm":
        return type(self)(self.engine)

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> bool:
        try:
            self._job = self.make_job(Given(self, parameters, context))
            self._work = self.engine().work(self._job)
        except NdsError as error:
            self._refusal = str(error)  # raised here, it would reach a script as "There were errors"
        return True

    def processAlgorithm(
        self, _: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> Outputs:
        from nds_plugin.worker.process import CancelledError

        if self._refusal:
            raise QgsProcessingException(self._refusal)
        try:
            result = self._work(lambda step: feedback.setProgress(100 * step.fraction), feedback.isCanceled)
            return self.conclude(self._job, result, context, feedback)
        except CancelledError:
            return {}
        except NdsError as error:
            raise QgsProcessingException(str(error)) from None

    def add(self, parameter: QgsProcessingParameterDefinition, help: str = "", advanced: bool = False) -> None:
        parameter.setHelp(help)
        if advanced:
            parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
        self.addParameter(parameter)

    def add_number(
        self, name: str, option: Option, *, unset: bool = False, whole: bool = False, advanced: bool = False
    ) -> None:
        kind = Qgis.ProcessingNumberParameterType.Integer if whole else Qgis.ProcessingNumberParameterType.Double
        label = tr(option.label) + f" ({option.suffix.strip()})" * bool(option.suffix)
        number = QgsProcessingParameterNumber(
            name, label, kind, None if unset else option.default, unset, option.minimum, option.maximum
        )
        self.add(number, tr(option.help), advanced)

    def add_text(self, name: str, label: str, help: str = "", advanced: bool = False) -> None:
        self.add(QgsProcessingParameterString(name, label, optional=True), help, advanced)

    def add_choice(
        self, name: str, label: str, choices: list[str], default: str | None, advanced: bool = False
    ) -> None:
        choice = QgsProcessingParameterEnum(
            name, label, choices, False, default, default is None, usesStaticStrings=True
        )
        self.add(choice, advanced=advanced)

    def add_run(self) -> None:
        folder = QgsProcessingParameterFile("RUN", tr("Run"), Qgis.ProcessingFileParameterBehavior.Folder)
        self.add(folder, tr("A folder that Detect or Predict made."))

    def add_model(self, help: str) -> None:
        self.add(QgsProcessingParameterFile("MODEL", tr("Model"), optional=True), help, advanced=True)


@dataclass(frozen=True)
class Given:
    """The values of an algorithm's parameters. Those left empty are None."""

    algorithm: Algorithm
    parameters: dict[str, Any]
    context: QgsProcessingContext

    def get(self, kind: str, name: str) -> Any:
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context)

    def text(self, name: str) -> str:
        return str(self.get("String", name)).strip()

    def number(self, name: str) -> float | None:
        return float(self.get("Double", name)) if self.text(name) else None

    def path(self, name: str, kind: str = "File") -> Path | None:
        return Path(path).absolute() if (path := self.get(kind, name)) else None

    def layer(self, name: str) -> QgsVectorLayer | None:
        """A copy of just the features that Processing would use, such as the selected ones."""
        if (source := self.get("Source", name)) is None:
            if self.parameters.get(name):
                raise NdsError(self.algorithm.invalidSourceError(self.parameters, name))
            return None
        source.setInvalidGeometryCheck(Qgis.InvalidGeometryCheck.NoCheck)  # the engine repairs them
        return source.materialize(QgsFeatureRequest())


def load_on_completion(folder: Path, outputs: list[Output], group: str, context: QgsProcessingContext) -> None:
    for order, output in enumerate(outputs):
        details = QgsProcessingContext.LayerDetails(output.name, context.project())
        details.forceName, details.groupName, details.layerSortKey = True, group, order
        details.setPostProcessor(_Dresser(output))
        context.addLayerToLoadOnCompletion(str(folder / output.file), details)


class _Dresser(QgsProcessingLayerPostProcessorInterface):
    _waiting: ClassVar[list["_Dresser"]] = []  # QGIS does not keep the Python half of one alive

    def __init__(self, output: Output) -> None:
        super().__init__()
        self._output = output
        self._waiting.append(self)

    def postProcessLayer(self, layer: QgsMapLayer, *_: object) -> None:
        self._output.dress(layer)
