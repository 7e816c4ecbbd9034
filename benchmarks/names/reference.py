"""The right answer, and what each variant is given to work from."""

import struct
from functools import lru_cache

from retrobench import Field, Params, Workload

from . import assembly
from .model import EXP, NAMES, Model
from .settings import Settings, check


def prepare(params: Params, variant: str) -> Workload:
    settings = check(params)
    expected, layout = answer(settings)
    in_c = variant == "c"
    if not in_c:
        assembly.check_room(variant, settings, len(expected))
    return Workload(
        expected=expected,
        layout=layout,
        ops=settings.examples if settings.infer else settings.steps,
        unit="inference" if settings.infer else "step" if settings.steps else "start",
        input=_c_input(settings) if in_c else b"",
        defines={"WIDTH": settings.width} if in_c else assembly.defines(variant, settings),
        generated={} if in_c else assembly.includes(variant, settings),
        timeout=_timeout(settings),
    )


def trained(settings: Settings) -> Model:
    model = Model.start(settings.tokens, settings.width, settings.seed)
    model.train(settings.corpus, settings.epochs)
    return model


@lru_cache(maxsize=64)
def answer(settings: Settings) -> tuple[bytes, list[Field]]:
    """The output, and the names of its parts."""
    model = trained(settings)
    names = "".join(
        settings.corpus.spell([draw.token for draw in model.draw_name(seed, settings.sharpness)]) + "\n"
        for seed in range(settings.seed, settings.seed + NAMES)
    )
    output = model.image() + names.encode()
    layout = [Field(table, "h", model.w.shape) for table in ("E1", "E2", "W")]
    layout.append(Field("B", "h", model.b.shape))
    if settings.infer:
        layout.append(Field("names", "B", (len(names),)))
        for number, (a, b, y) in enumerate(settings.corpus.examples()):
            shares = model.shares(a, b)
            output += struct.pack(">Bh", shares.argmax(), shares[y])
            layout += [Field(f"widest[{number}]", "B"), Field(f"share[{number}]", "h")]
    return output, layout


def _c_input(settings: Settings) -> bytes:
    """In the order that bench_setup in names.c reads it."""
    words = "".join(word + "\0" for word in settings.corpus.words).encode()
    sizes = (settings.tokens, settings.examples, settings.epochs, settings.seed, settings.sharpness)
    return struct.pack(">6i", *sizes, settings.infer) + bytes(EXP.tolist()) + settings.corpus.stream + words


def _timeout(settings: Settings) -> float:
    """Seconds on a real CoCo: about three times what `plain` needs, and a minute for the names."""
    return 60 + (settings.steps + settings.examples) * (settings.tokens + 3) * (settings.width + 1) / 500
