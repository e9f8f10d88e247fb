"""Errors whose message is meant for the user."""

import re

from nds_plugin.agronomy.measures import METRIC, Measures
from nds_plugin.jobs.notices import Notice


class NdsError(Exception):
    """The job cannot be done. The message names the file, the fault and the remedy.

    Its class is its kind. With `values`, the message is a template for `Measures.fill`, and never an f-string.
    """

    def __init__(self, message: str, /, **values: str | float) -> None:
        super().__init__(message)
        template = message if values else message.replace("{", "{{").replace("}", "}}")
        self.notice = Notice(type(self).__name__, template, values)

    def text(self, measures: Measures = METRIC) -> str:
        """The message, in the user's units."""
        return self.notice.text(measures)

    def __str__(self) -> str:
        return self.text()


class AmbiguousDateError(NdsError):
    """Only the user can say which of two dates is meant."""


class HighDoseError(NdsError):
    """The dose is allowed only once the user has confirmed it."""


class BandOrderError(NdsError):
    """Only the user can say which bands are red, green and blue."""


_REMEDIES = {
    "winerror (126|1114)|dll load failed": "install Microsoft's Visual C++ Redistributable, then try again",
    "proj.db": "remove PROJ_LIB and PROJ_DATA from the computer's environment variables",
    "no space|not enough space|os error 28|os error 112": "free some space, then try again",
    "certificate|unknownissuer": "ask your IT staff to add their proxy's certificate to this computer",
    "(access is|permission) denied|group policy": "choose another folder, or ask IT staff to allow this one",
    "dns error|connect|timed out|proxy": "check the connection and QGIS's proxy settings, then try again",
    "not found in the provided package|index lookups were disabled": "add the missing wheel to the folder",
}


def remedy(fault: str) -> str:
    """For a fault in installing or starting the engine."""
    known = (advice for signs, advice in _REMEDIES.items() if re.search(signs, fault, re.IGNORECASE))
    return next(known, "repair the engine under Raster > Crop Stress > Engine, or install its libraries again")
