"""What an editable install stores.

The annotations are read at run time, so they must be valid on Python 3.9.
"""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Install:
    """What the import hook in an environment knows of its project. A later tfop must read it."""

    workspace: str
    folder: str  # In the workspace's .tfop, for the `LastBuild` and the sanitizer's launcher.
    label: str  # Of the op_wheel.
    configs: list[str]  # Bazel's.
    # The settings that were given for this install alone. Others follow the workspace's.
    own_settings: dict[str, str]
    all_settings: dict[str, str]  # For when the workspace has lost its configuration.
    bazel: str  # A notebook's kernel may have another PATH. It is empty if tfop fetches Bazel.
    tfop_python: str  # It is empty if the environment itself has tfop.
    tfop_path: list[str]
    # Only a build tells the rest.
    sources: str = ""  # The folder that has the packages' sources.
    modules: list[str] = field(default_factory=list)  # The outermost packages and modules.


@dataclass(frozen=True)
class LastBuild:
    """What spares an import the work that was already done. It never spares the run of Bazel."""

    generated: str = ""  # The folder that configure wrote.
    configured: str = ""  # A digest of that configuration and of the settings that led to it.
    libraries: str = ""  # A digest of the libraries that passed the check.
    definitions: str = ""  # A digest of the ops' definitions that the type stubs describe.
    stubs: list[str] = field(default_factory=list)
    is_sanitized: bool = False
    idle_seconds: float = 0.25  # About what Bazel takes when it has no library to build.
