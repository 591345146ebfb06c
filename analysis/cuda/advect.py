from parablocks.analysis.tracing.device_tracer import DeviceTracer
from parablocks.analysis.tracing.point_buffer import Columns
from parablocks.worklets.devices import Device


class CudaTracer(DeviceTracer):
    def __init__(self, columns: Columns, vectors: str) -> None:
        super().__init__(columns, vectors, Device.named("cuda"))
