"""k-means on rows that are spread over the ranks. The result does not depend on how.

For several ranks, use ``Group(MPI.COMM_WORLD)`` and give each its own rows.

>>> import numpy as np
>>> from parablocks.analysis.kmeans import kmeans
>>> from parablocks.comm import Group
>>> rows = np.array([[100.0 * cluster + offset] for cluster in range(8) for offset in (-1, 1)])
>>> with Group() as group:
...     found = kmeans(group, rows, k=8)
>>> sorted(found.centres.ravel().tolist())
[0.0, 100.0, 200.0, 300.0, 400.0, 500.0, 600.0, 700.0]
"""

from parablocks.analysis.kmeans.driver import Clusters, kmeans

__all__ = ["Clusters", "kmeans"]
