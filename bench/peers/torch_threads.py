"""The CPU settings of the backends that run on PyTorch."""

import torch


def configure_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    # Match buntai: denormals in Adam's moments are slow on some CPUs.
    torch.set_flush_denormal(True)
