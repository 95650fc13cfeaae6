"""The GOLF and OLIVE loops, and the sampler through which they see the MDP."""
