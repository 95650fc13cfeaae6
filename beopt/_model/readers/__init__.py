"""From arrays and from other libraries' objects to the dynamics of an MDP."""
