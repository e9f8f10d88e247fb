"""Errors whose message is meant for the user."""


class NdsError(Exception):
    """The job cannot be done. The message names the file, the fault and the remedy."""


class AmbiguousDateError(NdsError):
    """Only the user can say which of two dates is meant."""


class HighDoseError(NdsError):
    """The dose is allowed only once the user has confirmed it."""


class BandOrderError(NdsError):
    """Only the user can say which bands are red, green and blue."""
