"""One module for each command. They parse and print around `tfop.api`."""
