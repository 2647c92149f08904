"""The login and the key that `taskhub dev` prints. They are kept in the home folder, so they stay the same."""

import json
import secrets
from typing import NamedTuple

from django.contrib.auth.models import User

from taskhub.cli import home
from taskhub.store import tenants


class Access(NamedTuple):
    username: str = ""
    password: str = ""
    password_hash: str = ""  # tells whether the password was changed since, without the cost of checking it
    key: str = ""


def ensure() -> Access:
    file = home.path("dev_access.json")
    saved = access = Access(**json.loads(file.read_text())) if file.exists() else Access()
    if not User.objects.filter(username=access.username, password=access.password_hash, is_active=True).exists():
        # Somebody's own account is never taken over.
        username = f"dev-{secrets.token_hex(2)}" if User.objects.filter(username="admin").exists() else "admin"
        password = secrets.token_hex(8)
        user = User.objects.create_superuser(username, password=password)
        access = access._replace(username=username, password=password, password_hash=user.password)
    if tenants.find_key(access.key) is None:
        access = access._replace(key=tenants.create_key(label="taskhub dev"))
    if access != saved:
        home.write_private(file, json.dumps(access._asdict(), indent=2))
    return access
