"""Experiments with two parameters, (P, Q), through the law of the ratio ℓ = log(Q/P).

``laws`` says what an experiment is, and ``enclose`` holds it between two finite ones, made of
``atoms``, by ``products`` on a log scale or by FFT on a ``lattice``. ``bracket`` reads curves off
those two, and ``gap`` and ``order`` compare them.
"""
