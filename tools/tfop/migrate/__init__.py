"""What an existing repository must change for tfop. Edits map a file's bytes to new bytes."""
