"""The VTK filters whose blocks talk to each other."""

from typing import TYPE_CHECKING

from parablocks.base.loading import lazy_names

if TYPE_CHECKING:
    from parablocks.filters.parallel.entropy import BlockEntropy
    from parablocks.filters.parallel.feature_tracks import BlockFeatureTracks
    from parablocks.filters.parallel.features import BlockFeatures
    from parablocks.filters.parallel.ftle import BlockFTLE
    from parablocks.filters.parallel.kmeans import BlockKMeans
    from parablocks.filters.parallel.lagrangian import BlockLagrangian
    from parablocks.filters.parallel.merge_tree import BlockMergeTree
    from parablocks.filters.parallel.morse_smale import BlockMorseSmale
    from parablocks.filters.parallel.pathlines import BlockPathlines
    from parablocks.filters.parallel.performance import BlockPerformance
    from parablocks.filters.parallel.streamlines import BlockStreamlines
    from parablocks.filters.parallel.voronoi import BlockVoronoi

# Each is imported when it is first used, so that a program starts only the filters that it runs.
_MODULES = {
    "BlockEntropy": "entropy",
    "BlockFTLE": "ftle",
    "BlockFeatureTracks": "feature_tracks",
    "BlockFeatures": "features",
    "BlockKMeans": "kmeans",
    "BlockLagrangian": "lagrangian",
    "BlockMergeTree": "merge_tree",
    "BlockMorseSmale": "morse_smale",
    "BlockPathlines": "pathlines",
    "BlockPerformance": "performance",
    "BlockStreamlines": "streamlines",
    "BlockVoronoi": "voronoi",
}

__all__ = [
    "BlockEntropy",
    "BlockFTLE",
    "BlockFeatureTracks",
    "BlockFeatures",
    "BlockKMeans",
    "BlockLagrangian",
    "BlockMergeTree",
    "BlockMorseSmale",
    "BlockPathlines",
    "BlockPerformance",
    "BlockStreamlines",
    "BlockVoronoi",
]

__getattr__ = lazy_names(__name__, _MODULES)
