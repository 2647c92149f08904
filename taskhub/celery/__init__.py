"""The Celery side, and the only user of its internals. What a host imports here must not import models."""
