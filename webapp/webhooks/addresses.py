"""Which addresses a webhook may reach. A manager chooses the URL, but the server's network is not theirs."""

import socket
from ipaddress import IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from urllib.parse import SplitResult, urlsplit

from django.conf import settings

from analysis.core.errors import InputError

DEFAULT_PORTS = {"http": 80, "https": 443}


def refusal(cause: str) -> InputError:
    return InputError(cause, code="bad_address")


def parts_of(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        is_plain = url.isascii() and url.isprintable() and " " not in url and parts.username is None
        if is_plain and parts.scheme in DEFAULT_PORTS and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    raise refusal("Give an http or https address in ASCII, with no spaces, user name or password.")


def port_of(parts: SplitResult) -> int:
    return parts.port or DEFAULT_PORTS[parts.scheme]


def allowed_addresses(parts: SplitResult) -> list[str]:
    """The host's addresses that may be reached. Connect to these, and never look the name up again."""
    host, (names, networks) = str(parts.hostname), _allowed()
    allowed = []
    if networks or host in names:
        try:
            found = socket.getaddrinfo(host, port_of(parts), type=socket.SOCK_STREAM)
        except (OSError, UnicodeError):
            raise refusal("The host's name is not known.") from None
        allowed = [str(address[0]) for *_, address in found if is_allowed(host, str(address[0]))]
    if not allowed:
        raise refusal("The administrator does not allow webhooks to this host.")
    return allowed


def is_allowed(host: str, text: str) -> bool:
    """A host's name, or a /0, allows public addresses alone; any other needs a network that holds it."""
    names, networks = _allowed()
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    holding = [network for network in networks if address in network]
    if address.is_global:
        return bool(holding) or host in names
    return any(network.prefixlen for network in holding)


def _allowed() -> tuple[set[str], list[IPv4Network | IPv6Network]]:
    names, networks = set(), []
    for entry in settings.WEBHOOK_ALLOW:
        try:
            networks.append(ip_network(entry.strip(), strict=False))
        except ValueError:
            names.add(entry.strip().lower())
    return names, networks
