"""Arguments and exit codes. No mathematics."""
