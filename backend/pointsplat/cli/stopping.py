"""The ways to stop a command, other than Ctrl+C."""

import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager


@contextmanager
def stopped_gently(handler: Callable[..., object] = signal.default_int_handler) -> Iterator[None]:
    """Lets the command clear up when a farm ends it or its terminal closes. Under `nohup` it outlives the terminal."""
    with ExitStack() as stack:
        for number in signal.Signals:
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN:
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
