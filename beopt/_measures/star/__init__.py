"""The star number: the question in `number`, and its search in `search` and `kernel`."""
