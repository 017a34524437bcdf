"""The editable install of `tfop develop` and `pip install -e .`, which builds at each import."""
