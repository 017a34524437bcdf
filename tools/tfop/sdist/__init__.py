"""Makes source archives, and has Bazel check that each gives the same build as its project."""
