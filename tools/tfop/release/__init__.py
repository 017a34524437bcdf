"""Checks what is about to be published: `tfop test` and `tfop check-upload`."""
