"""`tfop requirements`: prints what the project and its tests need, besides TensorFlow."""

from __future__ import annotations

import argparse

from tfop.commands import workspace_flag
from tfop.probe import repository
from tfop.wheel import project_requirements


def add_arguments(parser: argparse.ArgumentParser) -> None:
    workspace_flag.add(parser)


def run(arguments: argparse.Namespace) -> None:
    for requirement in project_requirements.list_all(repository.find_root(arguments.workspace)):
        print(requirement)
