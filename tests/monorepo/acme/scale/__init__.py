from ._tfop_loader import load

scale = load("_scale.so").acme_scale
