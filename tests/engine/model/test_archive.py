"""Stored trees hold their fields by name."""

import io

import numpy as np
from numpy.lib import recfunctions

from alphatree_engine import Fit, fit


def test_records_with_other_fields_in_another_order_are_read_by_name():
    grown = fit({"size": [1, 2, 3, 4], "colour": list("rgrg")}, list("aabc"), folds=0)
    arrays, stored = dict(np.load(io.BytesIO(grown.to_bytes()))), io.BytesIO()
    names = [name for name in arrays["splits"].dtype.names[::-1] if name != "low"]
    arrays["splits"] = recfunctions.repack_fields(arrays["splits"][names])
    arrays["nodes"] = recfunctions.append_fields(arrays["nodes"], "later", np.ones(len(arrays["nodes"])), usemask=False)
    np.savez(stored, **arrays)
    assert Fit.from_bytes(stored.getvalue()).model().nodes() == grown.model().nodes()
