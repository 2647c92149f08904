"""Points this process's `default` connection at a test's database."""

import environ
from django.core.management import call_command
from django.db import connections, transaction

from taskhub.apps import create_fixed_rows
from taskhub.standalone.settings import DATABASE_OPTIONS
from taskhub.store import db


def use(url):
    connections.close_all()
    config = environ.Env.db_url_config(url)
    config["OPTIONS"] = {**DATABASE_OPTIONS[config["ENGINE"].rpartition(".")[2]], **config.get("OPTIONS", {})}
    config = connections.configure_settings({"default": {"CONN_MAX_AGE": None, **config}})["default"]
    connections.settings["default"] = config
    connections["default"] = connections.create_connection("default")


def migrate(url):
    use(url)
    call_command("migrate", verbosity=0)


def rows_read():
    """By this connection to MySQL, so far."""
    return sum(int(n) for _, n in db.query("SHOW SESSION STATUS LIKE %s", ("Handler_read%",)))


def empty():
    """Back to how `migrate` leaves it, much faster."""
    connection = connections["default"]
    kept = {"django_migrations", "django_content_type", "auth_permission"}
    with connection.constraint_checks_disabled(), transaction.atomic(), connection.cursor() as cursor:
        for table in set(connection.introspection.table_names()) - kept:
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
    create_fixed_rows(using="default")
