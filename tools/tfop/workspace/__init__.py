"""What tfop generates in a workspace: rendering it, writing it, reading it back and building it."""
