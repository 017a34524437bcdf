"""Fetches the TensorFlow of another platform, which --target builds against."""

from __future__ import annotations

from tfop.binary import images
from tfop.facts import TensorFlow
from tfop.platforms import Platform
from tfop.probe import tensorflow
from tfop.toolchain import conda, cross_bundles, environments, nightly


def fetch(platform: Platform, version: str, may_fetch: bool = True) -> TensorFlow:
    """Returns the platform's TensorFlow of the same release as `version`, or the same nightly."""
    release = environments.name_release(nightly.resolve(version))
    if platform.system.binary_format != "ELF":
        images.require_lief()  # Before the download.
    site, runtime = environments.fetch_for(platform, release, may_fetch), ""
    python = environments.choose_emulated_python(platform, release)
    if platform.runtime_libraries:
        runtime = str(conda.install(cross_bundles.describe_runtime(platform, python), may_fetch))
    return tensorflow.probe_fetched(platform, site, python, runtime)
