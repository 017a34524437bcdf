"""Compiles a CUDA source with clang, for a TensorFlow that is built with libc++.

nvcc cannot read libc++'s headers together with TensorFlow's. clang needs only the toolkit's
headers, its device library and its assembler.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from . import child, nvcc_compile

# The options of nvcc that BUILD files use, without their dashes, and what clang has for each.
_TRANSLATED = {
    "expt-relaxed-constexpr": [],  # clang always allows these three.
    "expt-extended-lambda": [],
    "extended-lambda": [],
    "fmad=true": [],
    "fmad=false": ["-Xarch_device", "-ffp-contract=off"],
    "ftz=true": ["-fgpu-flush-denormals-to-zero"],
    "ftz=false": [],
    "lineinfo": ["-Xarch_device", "-gline-directives-only"],
}
_ALWAYS = [
    *("-Xarch_device", "-O3", "-Xcuda-ptxas", "-O3"),  # nvcc too optimises GPU code in any mode.
    "-fuse-cuid=none",  # That ID would hash the path of the temporary folder into the object.
    "-D_ALLOW_UNSUPPORTED_LIBCPP",  # The toolkit's headers refuse libc++ for nvcc's sake.
    "-Wno-unknown-cuda-version",
]


def _link_toolkit(nvcc: str, folder: Path) -> None:
    """Lays a toolkit out as NVIDIA does, which is the only layout that clang knows."""
    root = Path(nvcc).absolute().parents[1]
    places = [*root.glob("targets/*-linux/include"), root / "include", root.parents[1] / "include"]
    (folder / "include").symlink_to(next(p for p in places if (p / "cuda_runtime.h").exists()))
    for name in ("bin", "nvvm"):
        (folder / name).symlink_to(root / name)
    # clang includes this header of cuRAND into every source, though only cuRAND's users need it.
    (folder / "curand_mtgp32_kernel.h").touch()


def compile_source(nvcc: str, flags: list[str], host: list[str], options: list[str]) -> int:
    words, kept = iter(options), []
    for word in words:
        if not word.startswith("-nvcc_options"):
            kept.append(word)
            continue
        for option in nvcc_compile.read_own_options(word, words):
            if option.lstrip("-") not in _TRANSLATED:
                print(
                    f"error: {option} is an option of nvcc, and for a TensorFlow with libc++, "
                    "clang compiles the CUDA sources.\nfix: Give clang's own option in its place.",
                    file=sys.stderr,
                )
                return 1
            kept += _TRANSLATED[option.lstrip("-")]
    with tempfile.TemporaryDirectory() as scratch:
        _link_toolkit(nvcc, Path(scratch))
        toolkit = [f"--cuda-path={scratch}", "-idirafter", scratch]
        # The language must come before the source, wherever the command named it.
        return child.run([*host, "-xcuda", *toolkit, *flags, *kept, *_ALWAYS])
