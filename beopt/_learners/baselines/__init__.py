"""Standard learners to compare with: UCBVI, LSVI-UCB and ε-greedy."""
