"""A damaged file is read, or refused in one line. It never crashes a reader."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from optatlas.core.errors import InputError
from tests.readers.catalogue import FORMS
from tests.readers.damage import mutated, plain

pytestmark = pytest.mark.filterwarnings("ignore")


def each(forms):
    return pytest.mark.parametrize("form", forms, ids=lambda form: form.name)


def outcome(form, path, data):
    path.write_bytes(data)
    try:
        return form.read(path)
    except InputError as error:
        message = str(error)
    assert "\n" not in message
    assert path.name in message or form.name == "config.yaml"  # which names the key
    return None


@each(FORMS)
def test_a_mutated_file_is_read_or_refused(form, tmp_path):
    data = (path := form.sample(tmp_path)).read_bytes()
    assert outcome(form, path, data) is not None

    @settings(max_examples=12)
    @given(st.integers(0, 2**32))
    @example(3)  # these crash gdstk or scipy
    @example(13)
    @example(19)
    def check(seed):
        outcome(form, path, mutated(data, np.random.default_rng(seed)))

    check()


@each(FORMS)
def test_a_cut_off_file_is_never_misread_where_its_form_can_tell(form, tmp_path):
    data = (path := form.sample(tmp_path)).read_bytes()
    whole = form.read(path)

    @settings(max_examples=10)
    @given(st.integers(1, len(data) - 1))
    def check(size):
        found = outcome(form, path, data[:size])
        assert found is None or not form.sealed or plain(found) == plain(whole)

    check()
