"""Build a program, run it on real or emulated machines, time it there and check it bit for bit.

This is the public API. docs/pytest.md, docs/benchmarks.md and docs/drivers.md show it in use.

    from retrobench import connect

    with connect("coco-sim") as target:
        print(target.assemble(" org $3000\\nstart mul\\n rts").call("start", a=6, b=7).cycles)
"""

import lazy_loader

# __init__.pyi lists the names. Each is imported when it is first used, which keeps `lab --help` quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
