"""Marks for single cases of a test. pyproject.toml says what each mark means."""

import pytest


def full(*values):
    """A case of ``parametrize`` that only ``make test-full`` runs."""
    return pytest.param(*values, marks=pytest.mark.full)
