import numpy as np

from beopt._proofs.subsets import Shelf, members, set_of


def test_a_shelf_finds_what_a_scan_finds():
    rng, shelf, filed = np.random.default_rng(0), Shelf(), []
    for _ in range(300):
        asked, new = (set_of(np.flatnonzero(rng.random(9) < p).tolist()) for p in (0.4, 0.55))
        assert set_of(members(asked)) == asked
        assert shelf.within(asked) == next((x for x in filed if not x & ~asked), None)
        assert shelf.covers(asked) == any(not asked & ~x for x in filed)
        shelf.add(new, new)
        filed.append(new)
