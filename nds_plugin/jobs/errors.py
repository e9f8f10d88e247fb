"""Errors whose message is meant for the user."""

import re
from dataclasses import dataclass

from nds_plugin import ENGINE_PYTHON
from nds_plugin.agronomy.measures import METRIC, Measures
from nds_plugin.jobs.notices import Notice


class NdsError(Exception):
    """The job cannot be done. The message names the file, the fault and the remedy.

    Its class is its kind. With `values`, the message is a template for `Measures.fill`, and never an f-string.
    """

    reasons: tuple[Notice, ...] = ()  # said before the message

    def __init__(self, message: str, /, **values: str | float) -> None:
        super().__init__(message)
        template = message if values else message.replace("{", "{{").replace("}", "}}")
        self.notice = Notice(type(self).__name__, template, values)

    def text(self, measures: Measures = METRIC) -> str:
        """The message, in the user's units."""
        return " ".join(notice.text(measures) for notice in (*self.reasons, self.notice))

    def __str__(self) -> str:
        return self.text()


class AmbiguousDateError(NdsError):
    """Only the user can say which of two dates is meant."""


class AmbiguousNumberError(NdsError):
    """Only the user can say whether a mark parts thousands or decimals."""


class BandOrderError(NdsError):
    """Only the user can say which band is which."""


class AnalysisError(NdsError):
    """Too little is known of the product to meter it in that unit."""


class QuestionError(NdsError):
    """The export goes ahead only once the user has said yes to each of its `reasons`."""


class HighDoseError(QuestionError):
    """One of the questions is about a dose that looks like a slip."""


class StaleZonesError(NdsError):
    """The zones go against what the field has learnt since they were drawn."""


class WriteError(NdsError):
    """The system would not write a file."""


class DiskFullError(WriteError):
    """There is no room for a file."""


class OutdatedEngineError(NdsError):
    """The engine's Python is too old for this release, and setting the engine up again will mend that."""


class InternalError(NdsError):
    """The fault is ours, and not in the user's input."""

    @classmethod
    def of(cls, error: Exception) -> "InternalError":
        """Words for an exception that nothing expected."""
        return cls("Crop Stress met a fault of its own ({fault}): please report it.", fault=repr(error))


@dataclass(frozen=True)
class Failure:
    """An error on its way from the engine to QGIS."""

    notice: Notice
    reasons: tuple[Notice, ...] = ()

    @classmethod
    def of(cls, error: NdsError) -> "Failure":
        """All that is needed to raise `error` again."""
        return cls(error.notice, error.reasons)

    def error(self) -> NdsError:
        """The error, of the same class if this module has it."""
        error: NdsError = globals().get(self.notice.kind, NdsError)(self.notice.text())
        error.notice = self.notice
        error.reasons = self.reasons
        return error


_REMEDIES = {  # by number too, since Windows speaks the user's language
    r"application control|(winerror|os error) 4551\b": (
        "Windows' Smart App Control or a company policy blocks the engine's libraries, so ask IT staff to allow them"
    ),
    r"used by another process|(winerror|os error) 32\b": "close other QGIS windows, wait a minute, then try again",
    r"\b407\b|proxy auth": "give QGIS the proxy's login or, if it takes none, set up from a folder of wheels",
    r"winerror (126|1114)\b|dll load failed": "install Microsoft's Visual C++ Redistributable, then try again",
    "proj.db": "remove PROJ_LIB and PROJ_DATA from the computer's environment variables",
    "no space|not enough space|os error 28|os error 112": "free some space, then try again",
    "certificate|unknownissuer": "ask your IT staff to add their proxy's certificate to this computer",
    r"(access is|permission) denied|group policy|(winerror|os error) (5|1260)\b": (
        "choose another folder, or ask IT staff to allow this one"
    ),
    "dns error|connect|timed out|proxy": "check the connection and QGIS's proxy settings, then try again",
    "no interpreter found": f"install Python {ENGINE_PYTHON} on this computer, then try again",
    "not found in the provided package|index lookups were disabled": "add the missing wheel to the folder",
}


def remedy(fault: str) -> str:
    """What to do about `fault`, which is what another program printed while installing or starting the engine."""
    known = (advice for signs, advice in _REMEDIES.items() if re.search(signs, fault, re.IGNORECASE))
    return next(known, "repair the engine under Raster > Crop Stress > Engine, or install its libraries again")
