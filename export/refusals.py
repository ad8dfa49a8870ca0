"""When a target lacks an operator, tells whose it is and which targets have it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ..runtime.errors import AlightError
from ..runtime.networks import open_variant
from ..validation.engines import host_engine
from .contents import Contents
from .errors import Unsupported
from .targets import TARGETS, Files


@contextmanager
def naming_other_targets(contents: Contents) -> Iterator[None]:
    try:
        yield
    except Unsupported as refusal:
        able = [name for name in TARGETS if name != refusal.target and _takes(name, contents)]
        options = " ".join(f"--target {name}" for name in able)
        advice = f"The targets that can are {' and '.join(able)}: pass {options}." if able else "No other target can."
        raise AlightError(f"{refusal} It is in {_module(refusal.layer, contents)}. {advice}") from None


def _takes(target: str, contents: Contents) -> bool:
    try:
        for variant in (files := Files()).add_variants(contents.models, [target], "fp32"):
            open_variant(variant, files.contents.__getitem__, 1, host_engine(target)[0])
    except AlightError:
        return False
    return True


def _module(layer: str, contents: Contents) -> str:
    path = re.split(r"[/#]", layer)[0]
    for network in contents.spec.networks.values():
        if (module := dict(network.module.named_modules()).get(path)) is not None:
            return f"the module {f'{path} ({type(module).__name__})' if path else type(module).__name__}"
    return contents.spec.name
