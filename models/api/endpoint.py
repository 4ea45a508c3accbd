"""Where requests go, and which key may go with them."""

import ipaddress
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from urllib.parse import urlsplit

from harness.api.errors import UsageError

KeyVariables = Mapping[str, Sequence[str]]
"""Environment variables in order of preference, each with the domains that its key belongs to."""

_LONGEST_ERROR = 800
_HIDDEN = "[hidden]"
_SDK_VARIABLES = ("OPENAI_CUSTOM_HEADERS", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_CUSTOM_HEADERS")
_STAND_IN = re.compile(r".{1,7}|[A-Za-z]{1,15}")
_SECRET_PARAMETER = re.compile(r"(key|token|secret|password|sig|auth)=", re.IGNORECASE)


@dataclass(frozen=True)
class Provider:
    url: str
    url_variable: str
    key_variables: KeyVariables


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str | None = field(repr=False)
    key_origin: str
    """A sentence for error messages."""
    lacks_key: bool = False
    """Whether the host is known to need a key, and none was found."""
    is_the_sdks_own: bool = False
    """Whether the SDK would go there by itself."""

    @property
    def is_loopback(self) -> bool:
        return _is_loopback(_host(self.url))

    @property
    def sdk_key(self) -> str:
        """Never empty, or the SDK would take its own provider's key from the environment."""
        return self.key or "EMPTY"

    def is_within(self, *domains: str) -> bool:
        return _is_within(_host(self.url), domains)

    @contextmanager
    def without_foreign_settings(self) -> Iterator[None]:
        """A new SDK client takes headers from the environment, which may hold secrets meant for its own host."""
        names = () if self.is_the_sdks_own else _SDK_VARIABLES
        hidden = {name: os.environ.pop(name) for name in names if name in os.environ}
        try:
            yield
        finally:
            os.environ.update(hidden)

    def hide_key(self, words: str) -> str:
        """For a model's words. A stand-in key such as "none" or "1234" is no secret, and could be its answer."""
        return words.replace(self.key, _HIDDEN) if self.key and not _STAND_IN.fullmatch(self.key) else words

    def explain(self, error: Exception) -> str:
        """One line, with the host and without the key, which servers sometimes echo."""
        line = " ".join((str(error).replace(self.key, _HIDDEN) if self.key else str(error)).split())
        return f"{urlsplit(self.url).netloc}: {line[:_LONGEST_ERROR]}{' ...' * (len(line) > _LONGEST_ERROR)}"


def find_endpoint(
    provider: Provider, base_url: str | None, api_key: str | None, api_key_env: str | KeyVariables | None
) -> Endpoint:
    """A variable's key goes to its own domains and to this machine. It goes elsewhere only if the user says so."""
    url_from_environment = None if base_url else os.environ.get(provider.url_variable)
    url = (base_url or url_from_environment or provider.url).strip().rstrip("/").removesuffix("/chat/completions")
    host = _host(url)
    endpoint = partial(Endpoint, url, is_the_sdks_own=not base_url or host == _host(provider.url))
    if api_key:
        return endpoint(_checked(api_key, "api_key="), "The key came from api_key=.")
    variables = {api_key_env: [host]} if isinstance(api_key_env, str) else api_key_env or provider.key_variables
    own = [name for name, domains in variables.items() if _is_within(host, domains)]
    # Whoever exports a URL beside the key means them to go together, as the SDKs do.
    usable = list(variables) if _is_loopback(host) or url_from_environment else own
    for name in usable:
        if os.environ.get(name, "").strip():
            return endpoint(_checked(os.environ[name], name), f"The key came from {name}.")
    if usable:
        origin = f"No key was found. Set {' or '.join(usable)}."
    else:
        origin = f"No key was sent. To send one to {host}, name its variable with api_key_env=."
    return endpoint(None, origin, lacks_key=bool(own) and not _is_loopback(host))


def _checked(key: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]+", key.strip()):
        raise UsageError(f"The key in {source} holds a space or a character that no key has. Copy it again.")
    return key.strip()


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        is_sound = False
    if not (is_sound and parts.hostname):
        raise UsageError("The base URL is not a URL. Write it like http://localhost:8000/v1.")
    if "@" in parts.netloc or _SECRET_PARAMETER.search(parts.query):
        raise UsageError("The base URL is saved with the results, so it may hold no secret. Use api_key_env=.")
    return parts.hostname


def _is_within(host: str, domains: Sequence[str]) -> bool:
    return any(f".{host}".endswith(f".{domain.lower()}") for domain in domains)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
