"""What the dimensions share: from a question about a class to searches for sequences."""
