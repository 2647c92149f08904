"""The one-shot service that runs before the others: it migrates, and sets up the login and the keys of .env."""

import os
import re
import sys

from taskhub import standalone

KEYS = {"OPERATOR_KEY": "operator", "METRICS_KEY": "metrics"}


def main() -> None:
    standalone.setup()
    from django.contrib.auth.models import User
    from django.core.management import call_command

    from taskhub.models import ApiKey
    from taskhub.store import tenants

    for name in KEYS:
        if not re.fullmatch("th_[0-9a-f]{48}", os.environ.get(name, "")):
            sys.exit(f"{name} is not a generated key. Delete its line from .env, and run `make up`.")
    call_command("migrate", interactive=False, verbosity=0)

    # Only in a new installation: a password that was changed, or an account that was removed, stays so.
    if not User.objects.exists():
        User.objects.create_superuser("admin", password=os.environ["ADMIN_PASSWORD"])

    for name, role in KEYS.items():
        label = f"{name} in .env"
        if not ApiKey.objects.filter(digest=tenants.key_digest(os.environ[name])).exists():  # even as a revoked one
            for replaced in ApiKey.objects.filter(role=role, label=label):
                tenants.revoke_key(replaced)
            tenants.create_key(role=role, label=label, key=os.environ[name])
    print("The database is up to date.")


if __name__ == "__main__":
    main()
