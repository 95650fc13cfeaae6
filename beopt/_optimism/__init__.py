"""The optimistic steps of GOLF and OLIVE. They see data, never the MDP."""
