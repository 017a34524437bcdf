"""Finds how this user reaches conda-forge, from conda's settings and the environment."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from tfop.errors import InputError
from tfop.toolchain import conda_settings
from tfop.util import events

CHANNEL = "conda-forge"
DEFAULT = f"https://conda.anaconda.org/{CHANNEL}"
# Miniforge comes with these in `mirrored_channels`, where they would hide a user's own mirror.
_PUBLIC = [DEFAULT, f"https://prefix.dev/{CHANNEL}"]
_CERTIFICATE_VARIABLES = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]


class Route(NamedTuple):
    channel: str  # A URL.
    origin: str  # Words for why it is this one.
    proxies: dict[str, str]  # Environment variables to add.
    certificates: list[Path]  # Files of trusted certificates.
    verifies: bool  # Whether a server's certificate is checked.

    def list_variables(self, scratch: Path) -> dict[str, str]:
        """Returns the variables that rattler needs. It reads one file of certificates."""
        if not self.certificates:
            return self.proxies
        joined = scratch / "certificates.pem"
        joined.write_bytes(b"\n".join(path.read_bytes() for path in self.certificates))
        return self.proxies | {"SSL_CERT_FILE": str(joined)}


def _look_up(settings: dict[str, Any], section: str, key: str) -> Any:
    """Returns settings[section][key], or None if there is no such value."""
    values = settings.get(section)
    return values.get(key) if isinstance(values, dict) else None


def _expand(value: object) -> str:
    """Fills in the environment variables of a setting."""
    text = os.path.expanduser(os.path.expandvars(str(value)))
    if unset := re.search(r"\$\{(\w+)\}", text):
        raise InputError(f"conda's settings use {unset[0]}, which is not set.", f"Set {unset[1]}.")
    return text


def _choose_channel(settings: dict[str, Any]) -> str:
    """Returns conda-forge's URL, from the most specific setting that gives a mirror."""
    mirrors, channels = _look_up(settings, "mirrored_channels", CHANNEL), settings.get("channels")
    urls = list(mirrors) if isinstance(mirrors, list) else [mirrors]
    if isinstance(channels, list):
        named = (os.path.expandvars(str(channel)) for channel in channels)
        urls += [url for url in named if re.search(f"/[^/]*{CHANNEL}[^/]*/*$", url)]
    group = _look_up(settings, "custom_multichannels", CHANNEL)
    urls += group if isinstance(group, list) else []
    hosts = [_look_up(settings, "custom_channels", CHANNEL), settings.get("channel_alias")]
    urls += [f"{_expand(host).rstrip('/')}/{CHANNEL}" for host in hosts if host]
    urls = [str(url).rstrip("/") for url in urls if url]
    private = [url for url in urls if url not in _PUBLIC]
    return _expand([*private, *urls, DEFAULT][0])


def _list_certificates(ssl_verify: str) -> list[Path]:
    """Returns the files of certificates that any setting names. A name may be that of a folder."""
    names = {variable: os.environ.get(variable) for variable in _CERTIFICATE_VARIABLES}
    names["conda's ssl_verify"] = _expand(ssl_verify) if re.search("[/.$]", ssl_verify) else None
    named = {source: Path(name) for source, name in names.items() if name}
    files = [file for path in named.values() for file in [path, *sorted(path.glob("*"))]]
    files = [file for file in dict.fromkeys(files) if file.is_file() and os.access(file, os.R_OK)]
    for source, path in named.items():
        if not path.exists():
            events.report("warning", f"{source} names {path}, which does not exist.")
    return files


def hide_logins(text: str) -> str:
    """Returns a text whose URLs have no password and no token."""
    return re.sub(r"[^\s/'\"]+:(?!//)\S*(?=@)|(?<=://)\S*(?=@)|(?<=/t/)[^/\s]+", "***", text)


def _require_url(channel: str, origin: str) -> None:
    start = f"The mirror of conda-forge is {hide_logins(channel)} ({origin})"
    if not channel.startswith(("https://", "http://", "file://")):
        raise InputError(f"{start}, which is not a URL.", "Start it with https:// or file://.")
    if re.search(r"://[^/?#]*:(?!\d+/)\S*[/?#]\S*@", channel):
        raise InputError(
            f"{start}, whose password holds a character that ends a URL's host.",
            "Write / as %2F, # as %23, ? as %3F and @ as %40 there, or use ~/.netrc.",
        )


def find_route() -> Route:
    """Returns the URL of conda-forge or its mirror, and what is needed to connect to it."""
    settings = conda_settings.read()
    named = os.environ.get("TFOP_CONDA_FORGE")
    channel = (named or _choose_channel(settings)).strip().rstrip("/")
    if named:
        origin = "from TFOP_CONDA_FORGE"
    elif channel in _PUBLIC:
        origin = "conda's settings name no mirror of it"
    else:
        origin = "from conda's settings"
    _require_url(channel, origin)
    proxies = {}
    for scheme in ("http", "https"):
        variable, proxy = f"{scheme.upper()}_PROXY", _look_up(settings, "proxy_servers", scheme)
        if proxy and variable not in map(str.upper, os.environ):
            proxies[variable] = _expand(proxy)
    ssl_verify = str(settings["ssl_verify"])
    verifies = ssl_verify.lower() not in ("false", "no", "off", "0")
    return Route(channel, origin, proxies, _list_certificates(ssl_verify), verifies)
