"""Tasks in the database: transitions, queries and payloads. Knows neither Celery nor HTTP."""
