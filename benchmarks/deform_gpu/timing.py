"""Times a call on the GPU, in microseconds."""

import itertools
import statistics
from collections.abc import Callable

import torch

from .contenders import Run

ROUNDS = 15
CALLS_PER_ROUND = 20


def repeat(run: Run) -> torch.Tensor:
    """One round. Earlier outputs are dropped, so that every contender writes to memory that it has used before."""
    for _ in range(CALLS_PER_ROUND - 1):
        run()
    return run()


def median_round(run_round: Callable[[], object]) -> float:
    """Microseconds for one call. The first half of the rounds only warms the GPU up."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(2 * ROUNDS + 1)]
    events[0].record()
    for event in events[1:]:
        run_round()
        event.record()
    torch.cuda.synchronize()
    milliseconds = [start.elapsed_time(end) for start, end in itertools.pairwise(events[ROUNDS:])]
    return statistics.median(milliseconds) * 1000 / CALLS_PER_ROUND


def time_eagerly(run: Run) -> float:
    """The time includes any wait for Python and for launches."""
    return median_round(lambda: repeat(run))


def time_in_graph(run: Run) -> tuple[float, torch.Tensor]:
    """The time in a replayed CUDA graph, and the output that the replay wrote."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        run()  # libraries choose algorithms and allocate on first use, which a capture forbids
    with torch.cuda.graph(graph, stream=stream):
        output = repeat(run)
    output.fill_(torch.nan)
    return median_round(graph.replay), output
