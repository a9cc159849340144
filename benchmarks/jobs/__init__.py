"""What is timed, in jobs that each have a target."""
