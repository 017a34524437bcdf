"""Takes a team's servers, and the logins there, out of a bazelrc."""

from __future__ import annotations

import re

from tfop.util import bazelrc

# These name a team's servers, or log in there. None of them changes an output.
_SERVER_OPTION = bazelrc.compile_option(
    r"jobs|bes_(?:backend|header|results_url)|(?:experimental_)?remote_downloader"
    r"|remote_(?:cache|executor|instance_name|proxy|(?:cache_|downloader_|exec_)?header)"
)
_EMPTY_CONFIG = re.compile(r"\s*[\w-]+:\S+(?=\s*(#|$))")


def _drop_from_line(written: str) -> str:
    line, count = _SERVER_OPTION.subn("", bazelrc.join_continued(written))
    if not count:
        return written
    # Bazel refuses a --config that no line gives an option, so one that changes nothing stays.
    empty = _EMPTY_CONFIG.match(line)
    return f"{empty[0]} --color=auto{line[empty.end() :]}" if empty else line


def drop_servers(data: bytes) -> bytes:
    """Returns a bazelrc without its remote cache and build farm, which a stranger cannot reach."""
    return bazelrc.edit_lines(data, _drop_from_line)
