"""What a project's own build compiled and linked, read from the calls of its stand-ins."""

import contextlib
import posixpath
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.commands import Made
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.makes import MakeRun
from retrobench.targets.builders.scripts import ToolCall
from retrobench.targets.unix.builders import stand_ins, words
from retrobench.targets.unix.builders.lab_words import LabWords
from retrobench.targets.unix.builders.libraries import LinkCommand, files_linked
from retrobench.targets.unix.builders.toolchain import CToolchain
from retrobench.targets.unix.builders.units import Preprocessed, Unit, preprocessed


class Steps(NamedTuple):
    binary: str  # in full
    calls: Sequence[ToolCall]  # of the toolchain, for that program and its generators
    own_calls: Sequence[ToolCall]  # for that program alone
    units: Sequence[Preprocessed]
    links: Sequence[LinkCommand]
    linked: Sequence[str]  # the files that those links took


def steps_to(
    job: Job, made: Made, others: Collection[str], added: LabWords, tools: CToolchain, folder: BuildFolder
) -> Steps:
    """Those that lead to the variant's `binary`. Calls of the `others` tools are left out."""
    binary = posixpath.normpath(folder.absolute(str(job.variant.binary)))
    calls = [call for call in _leading_to(binary, made.calls, made.makes) if call.tool not in others]
    calls.sort(key=lambda call: _product_of(call) != binary)  # its own link says most of its libraries
    units = list(_units_of(calls, added, tools, folder))
    links = [
        (call.cwd, [*added.first_places, *call.args, *added.usual])
        for call in calls
        if not words.only_compiles(call.args)
    ]
    linked = [name for link in links for name in files_linked(link, folder)]
    own_calls = _leading_to(binary, calls, makes=None)
    taken = _files_given([*own_calls, *(call for call in made.calls if call.tool in others)])
    own_calls = [call for call in own_calls if _product_of(call) in taken or not _is_a_trial(call, folder)]
    return Steps(binary, calls, own_calls, units, links, linked)


def _is_a_trial(call: ToolCall, folder: BuildFolder) -> bool:
    """As a configure script makes: it compiles a source that the build wrote, and removes the object."""
    if not words.only_compiles(call.args):
        return False
    sources = filter(words.is_source, words.files_in(call.args))
    is_gone = not _product_of(call) or folder.read(_product_of(call)) is None
    return is_gone and not any(folder.original(name, call.cwd) for name in sources)


def _leading_to(binary: str, calls: Sequence[ToolCall], makes: Sequence[MakeRun] | None) -> list[ToolCall]:
    """Less the calls for other programs, such as tests. Given the makes, those for generators stay."""
    for_others = [call for call in calls if _is_program(call) and _product_of(call) != binary]
    if makes is not None:
        goals = [goal for make in makes for goal in make.goals]
        unneeded = {goal.path for goal in goals} - {name for goal in goals for name in goal.needs}
        for_others = [call for call in for_others if _product_of(call) in unneeded]
    if not any(_product_of(call) == binary for call in calls):  # then any of them may have become it
        return list(calls)
    ours = [call for call in calls if call not in for_others]
    only_theirs = _files_given(for_others) - _files_given(ours)
    return [call for call in ours if _product_of(call) not in only_theirs]


def _is_program(call: ToolCall) -> bool:
    return not (
        words.only_compiles(call.args) or "-shared" in call.args or call.tool in stand_ins.BINARY_TOOLS
    )


def _product_of(call: ToolCall) -> str:
    objects = [f"{posixpath.basename(name).rpartition('.')[0]}.o" for name in words.files_in(call.args)]
    names = words.values_of("-o", call.args) or (objects if "-c" in call.args else [])
    return _in_full(names[0], call) if len(names) == 1 else ""


def _files_given(calls: Sequence[ToolCall]) -> set[str]:
    return {_in_full(name, call) for call in calls for name in words.files_in(call.args)}


def _in_full(name: str, call: ToolCall) -> str:
    return posixpath.normpath(posixpath.join(call.cwd, name))


def units_in(calls: Sequence[ToolCall], added: LabWords, tools: CToolchain) -> list[Unit]:
    own_cxx = {stand_ins.name_for(tools.cxx, literal) for literal in (True, False)}
    units = []
    for call in calls:
        compiler = tools.cxx if call.tool in (*own_cxx, *stand_ins.CXX_NAMES) else tools.cc
        for source in filter(words.is_source, words.files_in(call.args)):
            units.append(Unit(compiler, (*added.first_places, *call.args, *added.usual), source, call.cwd))
    return list(dict.fromkeys(units))


def _units_of(
    calls: Sequence[ToolCall], added: LabWords, tools: CToolchain, folder: BuildFolder
) -> Iterator[Preprocessed]:
    for unit in units_in(calls, added, tools):
        if _put_back(unit, folder):
            with contextlib.suppress(BuildFailed):  # a trial that failed then as well
                yield preprocessed(unit, folder)


def _put_back(unit: Unit, folder: BuildFolder) -> bool:
    """Is the source there? If the build removed it, its stand-in's copy takes its place."""
    if folder.read(unit.source, unit.cwd) is not None:
        return True
    source = posixpath.normpath(folder.absolute(unit.source, unit.cwd))
    kept = folder.read(f"{folder.own}/{stand_ins.KEPT}{source}")
    if kept is not None:
        folder.put({source: kept})
    return kept is not None
