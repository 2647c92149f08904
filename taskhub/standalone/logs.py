"""Log lines as JSON, for TASKHUB_LOG_FORMAT=json."""

import json
import logging
from datetime import UTC, datetime


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
            **getattr(record, "taskhub", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def is_news(record: logging.LogRecord) -> bool:
    """Django logs each 4xx and 5xx answer. Those with no exception are the caller's business, or logged already."""
    return bool(record.exc_info) or not hasattr(record, "status_code")
