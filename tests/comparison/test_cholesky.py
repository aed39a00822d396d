"""The factorisations give the same answers whatever the threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

from lp.numerics.cholesky import cholesky, inverse_factors, solve
from lp.numerics.threads import one_thread


@pytest.fixture(params=[False, True], ids=["all threads", "one thread"])
def threads(request):
    with one_thread(request.param):
        yield


@pytest.mark.parametrize("count, k", [(3, 1), (5, 4), (200, 4), (2, 65), (1, 200)])
def test_inverse_factors_whiten_their_matrices(count, k, threads):
    A = np.random.default_rng(0).normal(size=(count, k, 2 * k))
    R = inverse_factors(A @ A.mT)
    assert not np.triu(R, 1).any()
    assert np.abs(R @ A @ (R @ A).mT - np.eye(k)).max() < 1e-11


def test_only_the_upper_triangle_is_read(threads):
    A, x = np.random.default_rng(0).normal(size=(6, 12)), np.arange(6.0)
    M = A @ A.T
    assert solve(cholesky(np.triu(M), M.diagonal()), M @ x) == pytest.approx(x, abs=1e-11)


def test_a_matrix_that_is_indefinite_by_rounding_is_shifted(threads):
    M = np.ones((5, 5)) - 1e-10 * np.eye(5)
    L = cholesky(M.copy(), np.ones(5))
    assert np.abs(L @ L.T - M).max() < 1e-8


def test_a_plainly_indefinite_matrix_is_refused(threads):
    with pytest.raises(np.linalg.LinAlgError, match="not positive definite"):
        cholesky(np.diag([1.0, -1.0]), np.ones(2))


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_any_thread_may_set_the_limit_and_an_error_lifts_it():
    def held():
        with one_thread(True):
            return blas_threads()

    before = blas_threads()
    with ThreadPoolExecutor(1) as pool:
        assert held() == pool.submit(held).result() and 1 in held()
        with pytest.raises(KeyboardInterrupt), one_thread(True):
            pool.submit(held).result()
            raise KeyboardInterrupt
    assert blas_threads() == before
