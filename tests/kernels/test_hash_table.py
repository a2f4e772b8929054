"""The hash table, against a dict."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from loglinear.kernels.hash_table import ABSENT, empty_table, insert, values_of

KEYS = st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)


@given(st.dictionaries(KEYS, st.integers(0, 2**31 - 2)), st.lists(KEYS))
def test_it_answers_as_a_dict_does(entries, others):
    slots, asked = empty_table(len(entries)), [*entries, *others]
    insert(slots, np.array(list(entries), np.int64), np.array(list(entries.values()), np.int32))
    assert values_of(slots, np.array(asked, np.int64)).tolist() == [entries.get(key, ABSENT) for key in asked]
