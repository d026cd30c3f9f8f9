import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.linalg import helmert as scipy_helmert

from cjlink.model import Comparisons, helmert
from cjlink.workflows.link.link import descending_ranks, global_item_id


@pytest.mark.parametrize("n_hub, n_spoke", [(1, 1), (1, 4), (2, 1), (6, 9)])
def test_cumulative_sums_equal_the_dense_transform(n_hub, n_spoke):
    shapes = block_diag(-scipy_helmert(n_hub).T, -scipy_helmert(n_spoke).T)
    transform = np.c_[np.repeat([0.0, 1.0], [n_hub, n_spoke]), shapes]
    rng = np.random.default_rng(0)
    free, gradient = rng.normal(size=n_hub + n_spoke - 1), rng.normal(size=n_hub + n_spoke)

    np.testing.assert_allclose(helmert.to_items(free, n_hub), transform @ free, atol=1e-13)
    np.testing.assert_allclose(helmert.pull_back(gradient, n_hub), gradient @ transform, atol=1e-13)
    np.testing.assert_allclose(helmert.to_free(transform @ free + 3, n_hub), free, atol=1e-13)


def test_equal_judgements_merge_and_keep_their_side():
    rows = Comparisons.of([0, 1, 0, 0, 1], [1, 0, 1, 1, 0], [1, 0, 1, 1, 0], [1, 1, 1, 0, 0])

    assert (rows.winner.tolist(), rows.loser.tolist()) == ([0, 0, 0], [1, 1, 1])
    assert dict(zip(rows.side, rows.count, strict=True)) == {-1: 1, 0: 2, 1: 2}
    assert not rows.count.flags.writeable


def test_ranks_descend_and_share_ties():
    assert descending_ranks(np.array([0.3, 2.0, 0.1 + 0.2, -1])).tolist() == [2.5, 1, 2.5, 4]


def test_no_two_items_share_a_global_id():
    keys = [("a:b", "c"), ("a", "b:c"), ("a%3Ab", "c")]
    assert len({global_item_id(*key) for key in keys}) == 3
