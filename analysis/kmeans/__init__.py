"""k-means on rows that are spread over the ranks. The result does not depend on how.

::

    with Group(MPI.COMM_WORLD) as group:
        found = kmeans(group, rows, k=8)
"""

from parablocks.analysis.kmeans.driver import Clusters, kmeans

__all__ = ["Clusters", "kmeans"]
