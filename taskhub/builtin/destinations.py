"""Where webhooks may go. Tenants choose the URLs, so by default none may lead into the operator's own network."""

import re
import socket
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Annotated

from pydantic import AfterValidator

from taskhub import conf
from taskhub.errors import PermanentError

_HOST_NAME = re.compile(r"(?=.*[a-z])[a-z0-9_.-]+")
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")  # older Pythons count most of it as global


def _hosts_or_networks(entries: tuple[str, ...]) -> tuple[str, ...]:
    names = (entry.lower().rstrip(".") for entry in entries)
    return tuple(name if _HOST_NAME.fullmatch(name) else str(ip_network(name, strict=False)) for name in names)


class Destinations(conf.Section):
    webhook_allow: Annotated[conf.Names, AfterValidator(_hosts_or_networks)] = ()


def resolve(host: str, port: int) -> list[str]:
    """The host's addresses, every one checked. Connect to these: a second look-up may give another answer."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except UnicodeError:
        raise PermanentError(f"{host!r} is not a valid host name.") from None
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    allowed = Destinations.get().webhook_allow
    if host.rstrip(".") not in allowed:
        networks = [ip_network(entry) for entry in allowed if "/" in entry]
        for address in map(_unwrapped, addresses):
            if not _is_public(address) and not any(address in network for network in networks):
                # The address is left out, or tenants could read the operator's internal DNS.
                raise PermanentError(
                    f"{host} is not a public address. An operator can allow it with TASKHUB_WEBHOOK_ALLOW."
                )
    return addresses


def _unwrapped(text: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that only carries an IPv4 one is judged as that."""
    address = ip_address(text)
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        return address.is_global and address in _GLOBAL_UNICAST
    return address.is_global and not address.is_multicast and address not in _PROTOCOL_ASSIGNMENTS
