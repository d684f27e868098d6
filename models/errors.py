"""Errors whose message is written for the user: it names the cause and the remedy."""


class ZorseError(Exception):
    """Work failed for a reason that is safe to show."""


class Invalid(ZorseError):
    """The input cannot be used as it is."""


class TooLarge(ZorseError):
    """The input is past a stated limit."""


class NotFound(ZorseError):
    """Nothing has that name or id."""


class Conflict(ZorseError):
    """The request clashes with what exists."""


class Unavailable(ZorseError):
    """The same request may work later."""


class Outage(Unavailable):
    """The database or the storage cannot be reached."""


class Expired(ZorseError):
    """It was kept for as long as promised, and is gone."""


class DiskFull(ZorseError):
    """There is no room to store it."""


class Dropped(ZorseError):
    def __init__(self, detail: str = "The work was dropped, since its client has gone.") -> None:
        super().__init__(detail)
