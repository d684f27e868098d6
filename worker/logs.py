"""Log lines with named fields. Users' text goes only into fields, where it is escaped."""

import logging

import structlog

from worker.settings import Settings

# Puts fields, such as a request's or a job's id, on every line logged within it.
labelled = structlog.contextvars.bound_contextvars


def labels() -> dict[str, str]:
    return structlog.contextvars.get_contextvars()


def start_logging(settings: Settings) -> None:
    text = structlog.dev.ConsoleRenderer(
        colors=False, repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
    )
    as_json = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    formatter = structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.processors.TimeStamper("iso", key="timestamp"),
            structlog.processors.add_log_level,
            structlog.contextvars.merge_contextvars,
            structlog.stdlib.ExtraAdder(),
            _without_colours,
        ],
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            *(as_json if settings.log_format == "json" else [text]),
        ],
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    for name in ("app", "worker", "uvicorn"):
        logging.getLogger(name).setLevel((settings.log_level or "warning").upper())


def _without_colours(
    _: object, __: str, fields: structlog.typing.EventDict
) -> structlog.typing.EventDict:
    fields.pop("color_message", None)  # Uvicorn's second copy of its message.
    return fields
