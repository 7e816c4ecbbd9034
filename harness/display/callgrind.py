"""A profile in Callgrind's format, which KCachegrind and callgrind_annotate read."""

from collections.abc import Iterable
from pathlib import Path

from retrobench.harness.errors import UsageError
from retrobench.harness.model.profile import Profile, Site


def write_callgrind(path: Path, title: str, profile: Profile) -> None:
    try:
        path.write_text(_text(title, profile), encoding="utf-8", errors="surrogateescape")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Give --callgrind another file.") from None


def _text(title: str, profile: Profile) -> str:
    names = [*profile.columns, *profile.causes]
    events = [name.title().replace(" ", "") for name in names]
    lines = ["# callgrind format", "version: 1", "creator: retrobench", f"cmd: {_one_line(title)}"]
    lines.append("positions: instr line")
    lines += [f"event: {event} : {name}" for event, name in zip(events, names, strict=True)]
    lines.append(f"events: {' '.join(events)}")
    lines.append(f"summary: {_figures(map(sum, zip(*profile.costs.values(), strict=True)))}")

    # A function belongs to the file of its first instruction. Inlined lines may come from others.
    sites = sorted(profile.costs, key=lambda site: site.address)
    homes: dict[str, str] = {}
    for site in sites:
        homes.setdefault(site.function, _file(site))

    def enter(site: Site) -> list[str]:
        home = homes.get(site.function, _file(site))
        return [f"fl={home}", f"fn={_function(site)}", *[f"fi={_file(site)}"] * (_file(site) != home)]

    last: list[str] = []
    for site in sites:
        if enter(site) != last:
            last = enter(site)
            lines += last
        lines.append(f"{_position(site)} {_figures(profile.costs[site])}")
    for calls in profile.calls:
        lines += enter(calls.site)
        lines.append(f"cfi={homes.get(calls.callee.function, _file(calls.callee))}")
        lines += [f"cfn={_function(calls.callee)}", f"calls={calls.count} {_position(calls.callee)}"]
        lines.append(f"{_position(calls.site)} {_figures(calls.costs)}")
    return "\n".join(lines) + "\n"


def _file(site: Site) -> str:
    return _one_line(site.file) or "???"


def _function(site: Site) -> str:
    return _one_line(site.function)


def _position(site: Site) -> str:
    return f"{site.address:#x} {site.line}"


def _figures(costs: Iterable[int]) -> str:
    return " ".join(map(str, costs))


def _one_line(text: str) -> str:
    return " ".join(text.splitlines())
