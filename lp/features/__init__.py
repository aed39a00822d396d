"""The programs of feature learning.

E (n×k) is an experiment and π a prior. An encoder T (z×n) and a decoder R (n×z), both
column-stochastic, are to minimise Σ_θ π_θ TV((RTE)_θ, E_θ). That is a linear program in R for fixed
T, and in T for fixed R, but it is not convex in the two together.
"""
