"""Uses each thing that a production op may have."""

from ._tfop_loader import load
from .version import __version__ as __version__

scale = load("_scale.so").tally_scale
report = load("_report.so").tally_report
