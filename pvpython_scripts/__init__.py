"""Scripts for pvbatch: examples to copy from, the demo, and the checks of ``parablocks doctor``."""
