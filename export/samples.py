"""The samples that a bundle tests itself with, and PyTorch's answers for them."""

from ..models.spec import ModelSpec
from ..runtime.samples import Call, Sample, recording
from ..runtime.tasks import Inputs
from ..validation.data import Example

TRIED = 32  # examples looked at, to find some that reach every network


def own_samples(spec: ModelSpec) -> list[Sample]:
    """The model's own. Between them they call every network."""
    samples = [_answered(spec, inputs) for inputs in spec.samples]
    for name in spec.networks.keys() - {call.network for sample in samples for call in sample.calls}:
        network = spec.networks[name]
        samples[0].calls.append(Call(name, network.example, network.session(network.example)))
    return samples


def users_samples(spec: ModelSpec, examples: list[Example], count: int) -> list[Sample]:
    """Up to `count` that each reach every network."""
    task, chosen = spec.task_on({}), []
    for example in examples[:TRIED]:
        if len(chosen) == count:
            break
        sample = _answered(spec, task.excerpt(task.prepare(example.inputs)))
        if {call.network for call in sample.calls} == spec.networks.keys():
            chosen.append(sample)
    return chosen


def _answered(spec: ModelSpec, inputs: Inputs) -> Sample:
    sample = Sample(list(inputs), [])
    spec.task_on(recording(spec.sessions, sample.calls))(inputs)
    return sample
