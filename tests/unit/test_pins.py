"""A wheel's requirement on TensorFlow."""

import random
import types

import pytest
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tfop import pins, platforms, systems
from tfop.errors import InputError
from tfop.loader import loader


def test_a_pin_admits_exactly_the_releases_that_the_loader_does():
    chance = random.Random(3)
    known = ["1.15", *(f"2.{minor}" for minor in range(24))]
    for _ in range(100):
        covered = chance.sample(known[:-1], chance.randrange(1, 5))
        specifier = SpecifierSet(pins.format_specifier([f"{release}.1" for release in covered]))
        builds = [{"tensorflow": f"{version}.1", "cxx11_abi": 1} for version in covered]
        for version in [*known, "1.14", "3.0"]:
            fits = any(loader.fits(build, f"{version}.3", 1) for build in builds)
            assert (f"{version}.3" in specifier) == fits == (version in covered)


@pytest.mark.parametrize(
    ("wanted", "is_stable", "others"),
    [
        ("tensorflow>=2.16,<2.21,!=2.17.*,!=2.18.*", False, ["2.19"]),
        ("tensorflow-cpu==2.16.1", False, []),
        ("tensorflow>=2.8,<3", True, ["2.8"]),
    ],
)
def test_releases_that_a_requirement_admits_in_vain(wanted, is_stable, others):
    assert pins.list_unfit_releases(Requirement(wanted), ["2.16.2", "2.20.0"], is_stable) == others


def test_a_stable_wheel_never_requires_the_notice_that_replaced_tensorflow_gpu():
    target = describe("tensorflow-gpu", "2.11.0")
    pin = Requirement(pins.choose_pin([target], is_stable=True))
    assert pins.list_admitted_releases(pin) == [(2, 9), (2, 10), (2, 11)]


def describe(distribution, version, platform=None):
    return types.SimpleNamespace(
        distribution=distribution,
        version=version,
        platform=platform,
        operating_system=systems.LINUX,
    )


def test_a_nightly_shares_a_wheel_with_a_release_only_where_the_pin_is_honest():
    both = [describe("tensorflow", "2.22.1"), describe("tf-nightly", "2.23.0.dev20261202")]
    assert pins.choose_pin(both, is_stable=True) == "tensorflow>=2.9,<3"
    assert pins.choose_pin(both, is_optional=True) == "tensorflow==2.22.*"
    assert pins.choose_pin(both, requested="tensorflow") == "tensorflow"
    with pytest.raises(InputError, match="tensorflow_extra"):
        pins.choose_pin(both)


def test_a_wheel_for_the_nightly_of_another_platform_requires_that_nightly():
    target = describe("tf-nightly", "2.23.0.dev20261202", platforms.LINUX_AARCH64)
    for is_optional in (False, True):
        pin = pins.choose_pin([target], is_optional=is_optional)
        assert pin == "tf-nightly==2.23.0.dev20261202"


@pytest.mark.parametrize(
    ("distribution", "version", "name"),
    [
        ("tensorflow-cpu-aws", "2.15.1", "tensorflow"),
        ("tensorflow-macos", "2.15.1", "tensorflow"),
        ("tensorflow-macos", "2.12.0", "tensorflow-macos"),
        ("tensorflow-cpu", "2.15.1", "tensorflow-cpu"),
    ],
)
def test_a_pin_names_what_users_install(distribution, version, name):
    target = types.SimpleNamespace(
        distribution=distribution, version=version, platform=None, operating_system=systems.LINUX
    )
    assert pins.choose_pin([target]) == f"{name}=={version[:4]}.*"
    assert pins.choose_pin([target], is_stable=True) == f"{name}>=2.9,<3"
