"""Makes wheels.

payload.py lays out the files of one build, has repair/ make them portable, and describes them in a
record. The pin (pins.py, one folder up) and the tags (tags.py) are pure functions of such records.
packager.py writes the metadata, has verify/ load the files, and zips them.
"""
