"""Results as text, JSON, LaTeX, plots and HTML."""
