"""Finds how this user reaches conda-forge, from conda's own settings files."""

from __future__ import annotations

import functools
import os
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from tfop.errors import InputError
from tfop.util import events, textfiles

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


def _find_conda_root() -> str | None:
    """Returns the folder that conda or mamba is installed in."""
    program = os.environ.get("CONDA_EXE") or shutil.which("conda")
    beside = program and str(Path(program).resolve().parents[1])
    return os.environ.get("CONDA_ROOT") or beside or os.environ.get("MAMBA_ROOT_PREFIX")


def _list_settings_files() -> list[Path]:
    """Returns the files of conda's search path, and mamba's. Each overrides those before it."""
    home, config = Path.home(), os.environ.get("XDG_CONFIG_HOME")

    def list_usual(*folders: str | Path | None) -> list[Path]:
        names = [".condarc", "condarc", "condarc.d", ".mambarc"]
        return [Path(folder, name) for folder in folders if folder for name in names]

    places = [
        *list_usual("/etc/conda", "/var/lib/conda", _find_conda_root()),
        *list_usual(config and f"{config}/conda", home / ".config/conda", home / ".conda"),
        *(home / ".condarc", home / ".mambarc"),
        *list_usual(os.environ.get("CONDA_PREFIX")),
        *(Path(path) for path in map(os.environ.get, ["CONDARC", "MAMBARC"]) if path),
    ]
    files = (file for place in places for file in [place, *sorted(place.glob("*.y*ml"))])
    return list(filter(os.path.isfile, files))


def _read_settings(path: Path) -> dict[str, Any]:
    import yaml  # It comes with the `hermetic` extra.

    try:
        settings = yaml.safe_load(textfiles.read_text(path)) or {}
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {error}", "Correct that line.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path} holds no settings.", "Write lines such as `channel_alias: URL`.")
    return settings


def _merge(earlier: Any, later: Any) -> Any:
    """Merges the values of two files as conda does: by key, with the later one's items first."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _merge(earlier.get(key), value) for key, value in later.items()}
    if isinstance(earlier, list) and isinstance(later, list):
        return later + earlier
    return earlier if later is None else later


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
    return _expand(next((url for url in urls if url not in _PUBLIC), next(iter(urls), DEFAULT)))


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
    files = map(_read_settings, _list_settings_files())
    settings: dict[str, Any] = functools.reduce(_merge, files, {})
    for key in ("channel_alias", "ssl_verify"):
        settings[key] = os.environ.get(f"CONDA_{key.upper()}") or settings.get(key)
    named = os.environ.get("TFOP_CONDA_FORGE")
    channel = (named or _choose_channel(settings)).strip().rstrip("/")
    if named:
        origin = "from TFOP_CONDA_FORGE"
    elif channel in _PUBLIC:
        origin = "conda's settings name no mirror of it"
    else:
        origin = "from conda's settings"
    _require_url(channel, origin)
    proxies = {
        f"{scheme.upper()}_PROXY": _expand(proxy)
        for scheme in ("http", "https")
        if (proxy := _look_up(settings, "proxy_servers", scheme))
        if f"{scheme.upper()}_PROXY" not in map(str.upper, os.environ)
    }
    ssl_verify = str(settings["ssl_verify"])
    verifies = ssl_verify.lower() not in ("false", "no", "off", "0")
    return Route(channel, origin, proxies, _list_certificates(ssl_verify), verifies)
