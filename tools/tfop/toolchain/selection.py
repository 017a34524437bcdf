"""Finds the tools of a build on the machine, or under --hermetic fetches them."""

from __future__ import annotations

import contextlib
import dataclasses
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfop import platforms, releases
from tfop.errors import InputError, TfopError
from tfop.facts import Compiler, Compilers, Protoc, TensorFlow, Toolkit, Workspace
from tfop.plan import workspace_files
from tfop.plan.cuda_choice import require_cuda_build
from tfop.probe import bazel, compiler, cuda_toolkits, protobuf, tensorflow
from tfop.settings import Settings, parse_list
from tfop.util import events

_OLDEST_HOST = 8  # An older gcc cannot read the hermetic libstdc++.
_ON_REQUEST = ["protoc", "runtimes", *releases.CUDA_LIBRARIES]


class ToolFinder:
    """Chooses the tools. Without `may_fetch`, it takes only what the cache already has."""

    def __init__(self, settings: Settings, may_fetch: bool = True) -> None:
        self._settings, self._may_fetch = settings, may_fetch
        self._asked = parse_list((settings.fetch or "").lower(), "--fetch")
        for name in set(self._asked) - set(_ON_REQUEST):
            raise InputError(f"--fetch names {name!r}.", f"Name any of {', '.join(_ON_REQUEST)}.")
        if settings.remote_execution and not settings.hermetic:
            raise InputError(
                "A flag or [tool.tfop] turns on `remote-execution`, which sends the hermetic "
                "compiler to the workers, and `hermetic` is off.",
                "Add --hermetic, or to build with this machine's compiler, --no-remote-execution.",
            )
        if "runtimes" in self._asked and not settings.hermetic:
            events.report("warning", "Only --hermetic needs the runtimes fetched.")
        self._cuda_libraries = [name for name in releases.CUDA_LIBRARIES if name in self._asked]
        if self._cuda_libraries and not (settings.hermetic and settings.cuda):
            text = f"Only --hermetic --cuda fetches {', '.join(self._cuda_libraries)}."
            events.report("warning", text)
        self._own_tensorflow: TensorFlow | None = None
        self._tensorflow: TensorFlow | None = None
        self._platform = platforms.find_target(settings.target)
        if settings.cuda:
            platforms.refuse_lack(self._platform, "cuda")
        if settings.for_tf_serving:
            platforms.refuse_lack(self._platform, "serving")

    def find_own_tensorflow(self) -> TensorFlow:
        """Returns the TensorFlow that is installed on this machine."""
        self._own_tensorflow = self._own_tensorflow or tensorflow.probe(self._settings)
        return self._own_tensorflow

    def find_tensorflow(self) -> TensorFlow:
        """Returns the TensorFlow to build for: this machine's, or its release for --target."""
        self._tensorflow = self._tensorflow or self._adapt_to_platform(self.find_own_tensorflow())
        return self._tensorflow

    def _adapt_to_platform(self, own: TensorFlow) -> TensorFlow:
        if not self._platform:
            return own
        from tfop.toolchain import foreign_tensorflow

        version = self._settings.target_release or own.version
        foreign = foreign_tensorflow.fetch(self._platform, version, self._may_fetch)
        if own.is_known:
            return foreign
        # It cannot be asked for its options, and this machine's is of the same release.
        is_alike = foreign.operating_system is own.operating_system
        dropped = [] if is_alike else list(own.compile_options)
        # These name this machine's libraries and folders.
        dropped += [*own.link_options, *(f"-I{folder}" for folder in own.more_include_dirs)]
        if dropped:
            events.report(
                "warning",
                f"{own.title} is new to tfop, and on this machine it asks for "
                f"`{shlex.join(dropped)}`. The build for {self._platform.name} leaves that out, "
                "since its TensorFlow cannot be asked here. Run `tfop test WHEEL` on that "
                "platform before you publish, and add what is missing to `copts` or `linkopts`.",
            )
        return dataclasses.replace(
            foreign,
            is_known=False,
            cxx_standard=own.cxx_standard,
            defines=own.defines,
            compile_options=own.compile_options if is_alike else [],
        )

    def _fetch_bundle(self, name: str) -> tuple[Path, Path]:
        """Returns a bundle's folder, and the file that lists its packages."""
        from tfop.toolchain import conda, cross_bundles, tool_bundles, user_cache

        if name == "sysroot" and self._platform:
            bundle = cross_bundles.describe_sysroot(self._platform)
        else:
            bundle = tool_bundles.describe_bundle(name)
        if self._may_fetch and not bundle.pinned and not bundle.is_installed():
            text = f"tfop pins no builds of {name} for this machine, so it takes the newest."
            events.report("warning", text)
        home = conda.install(bundle, self._may_fetch)
        return home, home / user_cache.PACKAGES

    def _find_optional(self, name: str, wanted: bool) -> Path | None:
        """Returns a bundle that few builds need, if it is wanted or the cache has it anyway."""
        from tfop.toolchain import user_cache

        if wanted and self._may_fetch:
            return self._fetch_bundle(name)[0]
        if any(user_cache.locate().glob(f"{name}-*")):  # Importing the rest would slow configure.
            from tfop.toolchain import tool_bundles

            bundle = tool_bundles.describe_bundle(name)
            if bundle.is_installed():
                return bundle.locate()
        return None

    def find_protoc(self, target: TensorFlow) -> Protoc:
        home, asked = None, "protoc" in self._asked
        if target.protobuf and not (self._platform and "proto" in self._platform.lacks):
            try:
                wanted = asked or bool(self._settings.hermetic)
                home = self._find_optional(f"protoc-{target.protobuf}", wanted)
            except TfopError as error:
                if asked:
                    raise
                events.report("warning", f"op_proto_library has no protoc. {error.cause}")
        fetched = str(home / "bin/protoc") if home else None
        if fetched and self._settings.hermetic and not self._settings.protoc:
            return Protoc(fetched)
        named = self._settings.protoc
        found = protobuf.probe(named, target, fetched)
        if found.program and named in found.unsuitable:
            text = f"{named} does not suit protobuf {target.protobuf}, so {found.program} is used."
            events.report("warning", text)
        return found

    def _choose_clang(self) -> tuple[str, str]:
        """Returns the version of the hermetic clang, and how the names of its bundles end."""
        if self.find_tensorflow().holds_libcxx:
            return releases.LIBCXX_CLANG, "-libcxx"
        return releases.CLANG, ""

    def find_compiler(self) -> Compiler:
        if not self._settings.hermetic:
            return compiler.probe(self._settings.compiler)
        version, ending = self._choose_clang()
        hosts_nvcc = self._settings.cuda and not (self._settings.remote_execution or ending)
        if self._settings.compiler and not hosts_nvcc:
            text = f"--hermetic has its own compiler, so {self._settings.compiler} is not used."
            events.report("warning", text)
        (clang, first), (sysroot, second) = map(self._fetch_bundle, [f"clang{ending}", "sysroot"])
        runtimes = self._find_optional(f"runtimes{ending}", "runtimes" in self._asked)
        host = compiler.describe_hermetic(clang, version, sysroot, [first, second])
        major = releases.parse_release(version)[0]
        if self._platform:  # The runtimes are this machine's.
            archiver = f"{clang}/bin/{self._platform.archiver}-{major}"
            return dataclasses.replace(host, tools=host.tools | {"ar": archiver})
        return dataclasses.replace(
            host, runtimes=f"{runtimes}/lib/clang/{major}" if runtimes else None
        )

    def _find_toolkits(self, target: TensorFlow) -> list[Toolkit]:
        """Returns the CUDA toolkits to try. A hermetic build fetches its own, if that suits."""
        settings, ours = self._settings, releases.HERMETIC_CUDA.split(".")
        suits = (target.cuda_version or ours[0]).split(".")[0] == ours[0]
        wanted = settings.cuda_version.split(".")[:2] if settings.cuda_version else ours
        if (
            not settings.hermetic
            or settings.cuda_path
            or not suits
            or wanted != ours[: len(wanted)]
        ):
            if settings.remote_execution:
                raise InputError(
                    f"With --remote-execution, the workers get CUDA {releases.HERMETIC_CUDA}, and "
                    + ("the settings name another." if suits else "this TensorFlow needs another."),
                    "Pass --cuda-path= --cuda-version=, and unset CUDA_HOME and its like."
                    if suits
                    else "Build for a TensorFlow of that CUDA, or pass --no-remote-execution.",
                )
            return cuda_toolkits.probe(settings, target)
        named = dataclasses.replace(settings, cuda_path=str(self._fetch_bundle("cuda")[0]))
        (toolkit,) = cuda_toolkits.probe(named, target)
        for name in self._cuda_libraries:
            toolkit = cuda_toolkits.add_library(toolkit, name, *self._fetch_bundle(name))
        return [dataclasses.replace(toolkit, origin="provided")]

    def _find_cuda_host(self, toolkits: list[Toolkit]) -> Compiler | None:
        """Returns a gcc for nvcc, which fails in TensorFlow's headers with the hermetic clang."""
        if not self._settings.hermetic or not toolkits:
            return None
        own = None if self._settings.remote_execution else self._find_machines_gcc(toolkits)
        return own or compiler.describe_hermetic_gcc(*self._fetch_bundle("gcc"))

    def _find_machines_gcc(self, toolkits: list[Toolkit]) -> Compiler | None:
        newest = max(toolkit.newest_compilers.get("gcc", 99) for toolkit in toolkits)
        try:
            host = compiler.probe(self._settings.compiler)
            if (
                host.family == "gcc"
                and _OLDEST_HOST <= releases.parse_release(host.version)[0] <= newest
            ):
                return host
            events.report("log", f"nvcc cannot take {host.family} {host.version} as host.")
        except TfopError:
            if self._settings.compiler:
                raise
        return None

    def find_compilers(self) -> Compilers:
        """Returns TensorFlow and the compiler for it, and what CUDA needs if that is on."""
        settings = self._settings
        with ThreadPoolExecutor(1) as pool:
            # A hermetic compiler waits its turn, so nothing is fetched for an unusable TensorFlow.
            early = None if settings.hermetic else pool.submit(self.find_compiler)
            target = self.find_tensorflow()
        if settings.cuda:
            require_cuda_build(target)
        host = compiler.adapt_to(early.result() if early else self.find_compiler(), target)
        toolkits = self._find_toolkits(target) if settings.cuda else []
        wants_native = settings.cuda and "native" in (settings.cuda_archs or "").lower()
        native = cuda_toolkits.list_native_architectures() if wants_native else []
        if target.holds_libcxx:  # clang compiles the CUDA sources, so nvcc needs no host.
            return Compilers(target, host, toolkits, native, None)
        toolkits = [cuda_toolkits.try_with_glibc(toolkit, host) for toolkit in toolkits]
        return Compilers(target, host, toolkits, native, self._find_cuda_host(toolkits))

    def find_worker_bundles(self) -> dict[str, str]:
        """Returns the folders of the bundles that a build farm's workers get, by name."""
        if not self._settings.remote_execution:
            return {}
        # Not what the cache has anyway, which would give this machine other action keys.
        _, ending = self._choose_clang()
        bundles = {"clang": f"clang{ending}", "sysroot": "sysroot", "python": "python"}
        bundles |= {"runtimes": f"runtimes{ending}"} if "runtimes" in self._asked else {}
        bundles |= {"cuda": "cuda"} if self._settings.cuda else {}
        bundles |= {"gcc": "gcc"} if self._settings.cuda and not ending else {}
        return {role: str(self._fetch_bundle(name)[0]) for role, name in bundles.items()}

    def needs_bazel(self) -> bool:
        """Returns whether this is a hermetic build on a machine that has no Bazel."""
        if not self._settings.hermetic:
            return False
        with contextlib.suppress(bazel.AbsentError):
            bazel.find()
            return False
        return True

    def fetch_bazel(self, workspace: Workspace) -> tuple[str, str]:
        """Fetches the Bazel that suits a workspace, and returns its launcher and its version."""
        from tfop.toolchain import tool_bundles

        version = workspace_files.choose_fetched_bazel(self._settings, workspace)
        home, _ = self._fetch_bundle(f"bazel-{version}")
        return str(home / tool_bundles.BAZEL_LAUNCHER), version
