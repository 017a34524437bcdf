"""The files of new projects, new ops and CI."""
