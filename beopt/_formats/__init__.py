"""Files: models, tables and certificates."""
