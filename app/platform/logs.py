"""Logging set-up. No log line may contain a person's name, an IP address or a secret."""

import logging.config
from typing import Any


def configuration(*, requests: bool = False) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
        "handlers": {"terminal": {"class": "logging.StreamHandler", "formatter": "plain"}},
        "root": {"handlers": ["terminal"], "level": "WARNING"},
        "loggers": {
            "isogloss.jobs": {"level": "INFO"},
            "isogloss.requests": {"level": "INFO" if requests else "WARNING"},
        },
    }


def log_to_terminal() -> None:
    logging.config.dictConfig(configuration())
