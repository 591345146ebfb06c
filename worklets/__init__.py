"""Running kernels on the CPU or on a GPU: compiling, threads, SIMD, scan and compaction.

A kernel is written once, as ``kernel(begin, end, ...)`` over a range of items, and a ``Device``
runs it: the CPU in chunks on its threads, and a GPU with a thread for each item.
"""

__all__: list[str] = []
