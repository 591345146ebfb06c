"""What the analyses share: compilation, threads, SIMD, and map, scan and compaction on bits."""

__all__: list[str] = []
