"""Reads binaries without running them: ELF, mangled names, GPU code, and what an archive holds."""
