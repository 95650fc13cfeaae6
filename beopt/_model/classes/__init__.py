"""Function classes: what users build, and the two forms in which the solvers see them."""
