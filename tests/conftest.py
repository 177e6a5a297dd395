import os

from hypothesis import settings

from palrnn.support.devices import resolve_device

# Triton reads this when it is first imported, which parts of PyTorch do on their own.
if resolve_device("auto") == "cpu":
    os.environ["TRITON_INTERPRET"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")
