"""A thread pool for chains, EM starts or chunks of rows. The kernels release the GIL."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from skillsight.resources import get_cpu_count


def map_in_threads[Argument, Result](
    function: Callable[[Argument], Result], arguments: Sequence[Argument], threads: int | None
) -> Iterator[Result]:
    """Yields results in the order of `arguments`. `threads` defaults to the number of available CPUs."""
    thread_count = min(threads or get_cpu_count(), len(arguments))
    if thread_count <= 1:
        yield from map(function, arguments)
        return
    with ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(function, arguments)
