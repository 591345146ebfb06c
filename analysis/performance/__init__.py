"""The profiles of all ranks: saved with their trace, summed up and compared."""

from parablocks.analysis.performance.files import SavedProfile, load_profile, save_profile
from parablocks.analysis.performance.tables import by_rank, comparison

__all__ = ["SavedProfile", "by_rank", "comparison", "load_profile", "save_profile"]
