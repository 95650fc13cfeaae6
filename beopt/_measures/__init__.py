"""The quantities that beopt computes of a table or a problem, one module each."""
