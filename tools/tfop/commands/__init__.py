"""One module for each command. They pass values between the stages, and print."""
