"""Build, package and ship TensorFlow custom ops with Bazel."""

__version__ = "0.7.0"

TYPE_CHECKING = False  # Importing `typing` would slow every command.
if TYPE_CHECKING:
    from tfop.library.load_cache import load as load
    from tfop.library.load_cache import load_inline as load_inline
    from tfop.library.load_cache import load_op_library as load_op_library


def __getattr__(name: str) -> object:
    if name not in ("load", "load_inline", "load_op_library"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tfop.library import load_cache

    return getattr(load_cache, name)
