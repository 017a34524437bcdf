"""`tfop bundle`: the op libraries of a model, for a program without Python."""
