"""An interrupt in the middle of PyTorch's imports would break it until the kernel is restarted."""

import subprocess
import sys

import pytest

SCRIPT = """
import signal, sys
import rlcourse as rl

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
# The first is in the middle of `import torch`, and the second of making the first optimiser.
moments = ["torch.autograd.function", "torch._dynamo.utils"]


class Interrupter:
    def find_spec(self, name, *_):
        if name in moments:
            moments.remove(name)
            signal.raise_signal(signal.SIGINT)


sys.meta_path.insert(0, Interrupter())
for _ in range(3):
    try:
        {code}
        print("done")
    except KeyboardInterrupt:
        print("stopped", "torch" in sys.modules, "torch._dynamo" in sys.modules)
"""


@pytest.mark.parametrize("code", ["rl.PPO('CartPole-v1').learn(64)", "rl.Router(5)"])
def test_an_interrupt_waits_until_pytorch_has_loaded(code):
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT.format(code=code)], text=True)
    assert printed.splitlines() == ["stopped True False", "stopped True True", "done"]
