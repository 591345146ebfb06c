from parablocks.worklets.devices import CPU, Device

__all__ = ["CPU", "Device"]
