"""The built-in instances. `beopt.catalogue` is their public face."""
