"""The MDP, function classes and laws. Nothing here imports a solver."""
