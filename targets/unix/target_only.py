"""What a target's build does that the one watched in its place does not, as under `#ifdef _AIX`.

Each function's preprocessed text is compared. Arithmetic may differ. A further call may not, unless it is
known only to compute or print, and nor may a further full path.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

TOKEN = re.compile(rb""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|(?:\.|->)?\s*\w+\s*\(?|[{};=]""")
COUNTER = re.compile(rb"rdtsc|mftb|mfspr|cntvct|timebase|cyclecounter")
CLOCKS = re.compile(rb"clock|times?|gettimeofday|clock_gettime|getrusage|read_(real|wall)_time")
ONLY_COMPUTES = re.compile(
    rb"_\w*|if|for|while|switch|return|else|case|do|sizeof|typeof|asm|volatile|void|char|int|long|short"
    rb"|unsigned|float|double|(mem|str|vec_)\w+|b(copy|zero|cmp)|v?[fs]?n?printf|sscanf|f?put[cs]|putchar|fflush"
    rb"|[mcv]alloc|realloc|posix_memalign|free|abort|exit|(is|to)[a-z]+|ato[ifl]|qsort|[nh]to[hn][ls]|sysconf"
    rb"|(l?abs|fabs|sqrt|pow|exp|log|sin|cos|tan|floor|ceil|fma|fmod)[fl]?|time_base_to_time"
)
OUTSIDE_FUNCTIONS = b""

Uses = dict[bytes, Counter[bytes]]  # by function: the routines that it calls, and its full paths in quotes


def further_use(theirs: Iterable[bytes], watched: Iterable[bytes]) -> str:
    """Takes the own text of each build's units. Names one thing that only the first does, if there is any."""
    there, here = _uses(theirs), _uses(watched)
    for function, uses in there.items():
        for name in uses - here.get(function, Counter()):
            if _reaches_out(name, there, set()):
                return "a clock" if name == b"clock" else os.fsdecode(name)
    return ""


def _reaches_out(name: bytes, uses: Uses, seen: set[bytes]) -> bool:
    if name not in uses:
        return bool(COUNTER.search(name)) or not ONLY_COMPUTES.fullmatch(name)
    seen.add(name)
    return any(_reaches_out(each, uses, seen) for each in uses[name] if each not in seen)


def _uses(texts: Iterable[bytes]) -> Uses:
    """One clock counts as any other, since they all race in the watched run."""
    uses: Uses = defaultdict(Counter)
    for text in texts:
        depth, function = 0, OUTSIDE_FUNCTIONS
        for token in map(bytes.strip, TOKEN.findall(text)):
            name = token.removesuffix(b"(").strip()
            depth += (token == b"{") - (token == b"}")
            if token == b"{":
                uses.setdefault(function, Counter())
            elif depth == 0 and token in (b"}", b";", b"="):
                function = OUTSIDE_FUNCTIONS
            elif token.startswith(b'"'):
                if re.match(rb'"/\w', token) or COUNTER.search(token):
                    uses[function][token] += 1
            elif token.endswith(b"(") and depth:
                uses[function][b"clock" if CLOCKS.fullmatch(name) else name] += 1
            elif token.endswith(b"(") and not (function or name.startswith(b"__")):
                function = name
    return uses
