"""The compiled test of independence, and the search over sets that is built on it.

These are plain functions over arrays that never allocate. They work at the scale 1, in the span of
the distributions: a distribution is a point x, a witness is a vector g with ‖g‖ ≤ 1, its mean is
x·g, and a set of distributions enters only through its Gram matrix Λ = Σ xxᵀ.
"""
