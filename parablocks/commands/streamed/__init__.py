"""The filters' commands with ``--memory``: blocks stream through, and results stream out."""

from parablocks.bridge.pipeline.algorithm import Filter
from parablocks.commands.streamed.entropy import EntropyJob
from parablocks.commands.streamed.job import StreamedJob
from parablocks.commands.streamed.morse_smale import MorseSmaleJob
from parablocks.commands.streamed.threshold import ThresholdJob
from parablocks.filters import BlockThreshold
from parablocks.filters.parallel import BlockEntropy, BlockMorseSmale

JOBS: dict[type[Filter], type[StreamedJob]] = {
    BlockThreshold: ThresholdJob,
    BlockEntropy: EntropyJob,
    BlockMorseSmale: MorseSmaleJob,
}
