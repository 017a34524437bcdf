"""What tfop stores in a wheel and for one. `tfop.util.stored_json` reads and writes these.

Their annotations are read at run time, so they must be valid on Python 3.9.
"""

from dataclasses import asdict, dataclass, field
from typing import Literal, Optional

from tfop.facts import TensorFlow
from tfop.loader import loader

# An op library must register something, may be empty, or is not checked at all.
# A file without a role is data.
Role = Literal["op", "op-or-empty", "unchecked-op", "dependency"]


@dataclass(frozen=True)
class GpuCode:
    toolkit: str
    tensorflow: Optional[str]  # TensorFlow's own CUDA version.
    architectures: list[str]
    mismatch_allowed: bool


@dataclass(frozen=True)
class Needs:
    """What an op library asks of a process. Paths are as `load` takes them."""

    path: str
    cpu_features: list[str]  # Those beyond TensorFlow's own.
    exclusive: list[str]  # The wheel's libraries that it links, and that no other build may join.


@dataclass(frozen=True)
class Variant:
    """The libraries of a wheel that are for one TensorFlow."""

    tensorflow: str
    distribution: str
    requirement: str
    cxx11_abi: Literal[0, 1]
    folder: str  # Where its libraries lie, relative to the record.
    cuda: Optional[GpuCode]
    stable_abi: bool = False  # Whether it fits every release that has the stable ABI.
    libraries: list[Needs] = field(default_factory=list)  # Those that need anything.
    platform: str = ""  # sys.platform and platform.machine(), with a space between them.
    # On Linux, TensorFlow's C++ library. A record without it is from a time of libstdc++ alone.
    cxx_library: Optional[str] = None
    # Every op library of the wheel as `load` takes it, each after those that it needs. Only a
    # packed wheel has this list.
    op_libraries: Optional[list[str]] = None
    # Those of them that fit every release with the stable ABI, whatever the others fit. They lie
    # relative to the record and not to `folder`, and are the same in all variants.
    stable_libraries: list[str] = field(default_factory=list)
    # The other TensorFlows that were named for the wheel, and that this one stable build serves.
    also_for: list[str] = field(default_factory=list)

    def fits(self, target: TensorFlow) -> bool:
        return loader.fits(asdict(self), target.version, target.cxx11_abi, target.cxx_library)


@dataclass(frozen=True)
class Variants:
    """_tfop_build.json, which the loader in a wheel reads."""

    builds: list[Variant]

    def __post_init__(self) -> None:
        if not self.builds:
            raise ValueError("it lists no build")


@dataclass(frozen=True)
class Roles:
    """tfop_roles.json in a wheel's .dist-info, by path in the wheel."""

    roles: dict[str, Role]


@dataclass(frozen=True)
class Sources:
    """tfop_sources.json in a wheel's .dist-info: what it was built from, by path in the project."""

    digests: dict[str, str]


@dataclass(frozen=True)
class Manifest:
    """What the op_wheel rule writes. Paths are relative to the runfiles of the workspace."""

    build_id: str
    files: list[str]
    sources: list[str]
    pyproject: str
    strip_prefix: str
    tensorflow_extra: str
    tensorflow_requirement: str
    roles: dict[str, Role]
    digests: dict[str, str]  # As the build ended.
    optimised: bool
    exclude: list[str]
    foreign: list[str]  # Other repositories' files that are listed.
    # The digests of the workspace's source files that the build depends on, packed or not.
    built_from: dict[str, str] = field(default_factory=dict)
    packages: list[str] = field(default_factory=list)  # Those whose rules it depends on.
    edition: str = ""  # Of the tfop that sealed it.
