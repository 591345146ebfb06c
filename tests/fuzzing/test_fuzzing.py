"""A spoilt file is read, or is refused with our own error that names it. Nothing else may happen.

``reading.py`` reads each file in a process of its own, under limits on memory and on time.
"""

import pytest
from fuzzing import mutations
from fuzzing.forging import forged
from fuzzing.specimens import SPECIMENS, Specimen
from hypothesis import given, note, settings
from hypothesis import strategies as st

EXAMPLES = [8, pytest.param(200, marks=pytest.mark.full)]


def spoilt(draw, specimen, whole):
    content = specimen.mutation(draw, whole)
    for _ in range(0 if specimen.mutation is forged else mutations.below(draw, 3)):
        content = specimen.mutation(draw, content)
    note(f"{specimen.spoilt}: {content[:4000]!r}")
    return content


@pytest.mark.parametrize("examples", EXAMPLES)
@pytest.mark.parametrize("name", SPECIMENS)
def test_a_spoilt_file_is_read_or_refused_by_name(reader, name, examples):
    specimen = SPECIMENS[name]
    whole = (reader.folder / specimen.spoilt).read_bytes()
    assert reader.digest_of(specimen)

    @settings(max_examples=examples)
    @given(st.data())
    def check(data):
        with reader.holding(specimen.spoilt, spoilt(data.draw, specimen, whole)):
            reader.digest_of(specimen)

    check()


@pytest.mark.parametrize("examples", EXAMPLES)
@pytest.mark.parametrize("name", ["image", "mesh", "table", "composite"])
def test_a_damaged_block_file_never_gives_other_data(reader, name, examples):
    specimen = Specimen(f"{name}.pblk", mutations.binary, "blocks")
    whole, expected = (reader.folder / specimen.spoilt).read_bytes(), reader.digest_of(specimen)

    @settings(max_examples=examples)
    @given(st.data())
    def check(data):
        with reader.holding(specimen.spoilt, spoilt(data.draw, specimen, whole)):
            assert reader.digest_of(specimen) in (None, expected)

    check()
