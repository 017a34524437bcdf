"""The flag by which a command is told the project's folder."""

from __future__ import annotations

import argparse


def add(place: argparse._ActionsContainer) -> None:
    place.add_argument(
        "--workspace",
        metavar="DIR",
        help="the project's folder (default: the nearest one at or above this one)",
    )
