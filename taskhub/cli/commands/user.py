import secrets
import sys
from typing import Any

import click

from taskhub.cli import client, output
from taskhub.cli.exits import Exit, Failure

_password_option = click.option(
    "--password-stdin", is_flag=True, help="Read the password from standard input. Otherwise one is made and printed."
)


@click.group()
def command() -> None:
    """Make logins for the dashboard and the admin."""


@command.command()
@click.argument("name")
@click.option("--tenant", metavar="NAME", help="The one tenant that the person sees.  [default: default]")
@click.option("--operator", is_flag=True, help="The person sees every tenant, and the admin.")
@_password_option
def create(name: str, tenant: str | None, operator: bool, password_stdin: bool) -> None:
    """Make a login."""
    client.require_database()
    from django.contrib.auth import get_user_model
    from django.core.exceptions import ValidationError
    from django.db import transaction

    from taskhub.models import DEFAULT_TENANT, Membership
    from taskhub.store import tenants

    if operator and tenant is not None:
        raise click.UsageError("Give --tenant or --operator, not both.")
    owner = None if operator else tenants.get(DEFAULT_TENANT if tenant is None else tenant)
    model = get_user_model()
    user = model(**{model.USERNAME_FIELD: name})
    user.is_staff = user.is_superuser = operator
    password = _set_password(user, password_stdin)
    try:
        user.full_clean()
    except ValidationError as error:
        raise Failure(" ".join(error.messages), Exit.REFUSED) from error
    with transaction.atomic():
        user.save()
        if owner:
            Membership.objects.create(user_id=user.pk, tenant=owner)
    _tell(f"{name} can log in, {f'to the tenant {owner.name}' if owner else 'as an operator'}.", password)


@command.command()
@click.argument("name")
@_password_option
def reset(name: str, password_stdin: bool) -> None:
    """Give a login a new password, which ends its sessions."""
    user = _find(name)
    password = _set_password(user, password_stdin)
    user.save()
    _tell(f"{name} has a new password.", password)


@command.command()
@click.argument("name")
def disable(name: str) -> None:
    """End a login. The admin can enable it again."""
    user = _find(name)
    user.is_active = False
    user.save()
    output.note(f"{name} can no longer log in.")


def _find(name: str) -> Any:
    client.require_database()
    from django.contrib.auth import get_user_model

    model = get_user_model()
    user = model._default_manager.filter(**{model.USERNAME_FIELD: name}).first()
    if user is None:
        raise Failure(f"There is no login {name!r}.", Exit.NOT_FOUND)
    return user


def _set_password(user: Any, from_stdin: bool) -> str | None:
    """Returns the password if it was made here."""
    from django.contrib.auth.password_validation import validate_password
    from django.core.exceptions import ValidationError

    if not from_stdin:
        user.set_password(password := secrets.token_hex(12))
        return password
    password = sys.stdin.readline().rstrip("\r\n")
    if not password:
        raise Failure("Standard input holds no password.", Exit.REFUSED)
    try:
        validate_password(password, user)
    except ValidationError as error:
        raise Failure(" ".join(error.messages), Exit.REFUSED) from error
    user.set_password(password)
    return None


def _tell(news: str, password: str | None) -> None:
    output.note(f"{news} The password is shown only now:" if password else news)
    if password:
        click.echo(password)
