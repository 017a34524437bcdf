"""Every fault that has an error code. causes.toml holds each one's cause and fix."""
