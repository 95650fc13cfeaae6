"""What a user would write with a general solver."""
