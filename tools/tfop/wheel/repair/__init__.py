"""Makes a Linux wheel portable: bundles the libraries it needs, and finds its manylinux tag."""
