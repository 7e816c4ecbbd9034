"""What `lab tune` tries with each compiler, the most promising first.

A line is one choice. Those with the same group before the colon take each other's place. A mark after the
group limits a choice: "ppc" to PowerPC, "native" to a compiler on the target itself, and "loose" to a variant
with a tolerance. Related flags share a line to save builds, since the search drops the idle ones at the end.
A flag that a compiler lacks costs one failed build.
"""

import re

from retrobench.harness.model.dialect import Choice
from retrobench.targets.unix.builders.compilers import Compiler

FLAG = re.compile(r"(?:-mllvm )?\S+")
GUARDS = ("-ffp-contract=off", "-qstrict")

GCC = """
level: -O3
unroll: -funroll-loops
lto: -flto
pie: -no-pie -fno-pie
level: -O2
level: -Os
cpu native: -march=native -ffp-contract=off
cpu native loose: -march=native
math: -fno-math-errno -fno-trapping-math
math loose: -ffast-math
inline: -finline-limit=1000
pie ppc: -no-pie -fno-pie -msdata=sysv -G64
: -fno-stack-protector -U_FORTIFY_SOURCE
tracer: -ftracer
unroll: -funroll-all-loops
unroll: -funroll-loops --param=max-unroll-times=4
unroll: -funroll-loops --param=max-unroll-times=2
inline: -finline-limit=100
inline: -finline-limit=5000 --param=inline-unit-growth=300 --param=large-function-growth=1000
tune ppc: -mtune=604
tune ppc: -mtune=7400
tune ppc: -mtune=630
: -fipa-pta
: -fno-section-anchors
: -fno-web
: -fno-tree-pre
: -fno-if-conversion -fno-if-conversion2
: -fno-tree-vectorize
: -fno-tree-loop-distribute-patterns
: -fno-jump-tables
: -fno-split-paths
: -fno-tree-sink
: -fno-crossjumping -fno-tree-tail-merge
: -fno-code-hoisting
: -fno-tree-coalesce-vars
: -fno-move-loop-invariants
: -fno-caller-saves
: -fno-tree-dominator-opts
: -fno-ivopts
sched: -fno-schedule-insns
sched: -fschedule-insns -fsched-pressure
sched ppc: -fno-sched-pressure
sched: -fselective-scheduling -fsel-sched-pipelining
sched2: -fsched2-use-superblocks
sched2: -fselective-scheduling2
: -fsched-spec-load --param=max-sched-region-blocks=50 --param=max-sched-region-insns=500
: -fmodulo-sched -fmodulo-sched-allow-regmoves
: -freorder-blocks-algorithm=simple
: -fno-guess-branch-probability
: -fira-loop-pressure -fira-region=all
: -fira-algorithm=priority
: -fno-tree-ter -fno-tree-reassoc
: -fno-tree-loop-im
: -fno-branch-count-reg
: -fno-gcse
: -fgcse-sm -fgcse-las
: -fno-tree-vrp
: -fno-thread-jumps
: -fno-rename-registers
: -fno-unswitch-loops -fno-peel-loops
: -fprefetch-loop-arrays
: -falign-functions=32 -falign-loops=16 -falign-jumps=16
: --param=max-completely-peel-times=64 --param=max-completely-peeled-insns=1000
: --param=max-unrolled-insns=600 --param=max-average-unrolled-insns=300
tracer: -ftracer --param=tracer-min-branch-probability=20 --param=tracer-max-code-growth=400
 ppc: -mavoid-indexed-addresses
 ppc: -mno-update
 ppc: -mmultiple
tune ppc: -mtune=8540
tune ppc: -mtune=440
"""
# GCC 2.95 spells its limit -finline-limit-N, and GCC 3 and 4 take that too.
OLD_GCC = """
level: -O3
unroll: -funroll-loops
level: -O2
level: -Os
: -fomit-frame-pointer
: -fstrict-aliasing
math loose: -ffast-math
inline: -finline-limit-100000
inline: -finline-limit-200
unroll: -funroll-all-loops
: -fno-strength-reduce
: -fmove-all-movables
: -freduce-all-givs
: -fno-gcse
: -fno-schedule-insns
: -fno-schedule-insns2
: -fschedule-insns
: -fsched-spec-load
: -fno-sched-interblock
: -fforce-addr
: -fno-force-mem
: -fno-caller-saves
: -fno-regmove
: -fno-expensive-optimizations
: -fno-cse-follow-jumps -fno-cse-skip-blocks
: -fno-rerun-cse-after-loop
: -fno-rerun-loop-opt
: -fno-branch-count-reg
: -fno-thread-jumps
: -fno-defer-pop
 ppc: -mno-update
 ppc: -mmultiple
tune ppc: -mtune=603
tune ppc: -mtune=750
tune ppc: -mtune=620
: -ftracer
: -fweb -frename-registers
: -funswitch-loops -fpeel-loops
"""
CLANG = """
level: -O3
unroll: -funroll-loops
lto: -flto
pie: -no-pie -fno-pie
level: -O2
level: -Os
cpu native: -march=native -ffp-contract=off
cpu native loose: -march=native
math: -fno-math-errno
math loose: -ffast-math
unroll: -fno-unroll-loops
inline: -mllvm -inline-threshold=1000
inline: -mllvm -inline-threshold=5000
inline: -mllvm -inline-threshold=75
: -fomit-frame-pointer
: -fno-stack-protector -U_FORTIFY_SOURCE
: -fno-vectorize
: -fno-slp-vectorize
: -fno-jump-tables
: -fno-builtin
unroll: -funroll-loops -mllvm -unroll-runtime -mllvm -unroll-allow-partial
unroll: -funroll-loops -mllvm -unroll-runtime -mllvm -unroll-count=4
unroll: -funroll-loops -mllvm -unroll-runtime -mllvm -unroll-count=2
: -mllvm -unroll-threshold=1000
: -mllvm -disable-lsr
: -mllvm -enable-misched=false
: -mllvm -enable-post-misched=false
: -mllvm -enable-gvn-hoist
: -mllvm -enable-dfa-jump-thread
: -mllvm -enable-pre=false
: -mllvm -disable-machine-licm
: -mllvm -disable-machine-sink
: -mllvm -disable-block-placement
: -mllvm -tail-dup-placement-threshold=12
: -mllvm -jump-threading-threshold=30
: -mllvm -phi-node-folding-threshold=0 -mllvm -two-entry-phi-node-folding-threshold=0
: -mllvm -phi-node-folding-threshold=8 -mllvm -two-entry-phi-node-folding-threshold=16
: -mllvm -force-vector-interleave=4
: -falign-functions=32 -falign-loops=32
 ppc: -mno-crbits
 ppc: -mllvm -disable-ppc-preinc
 ppc: -mllvm -disable-ppc-ctrloops
"""
# -O4 and -O5 are left out: they would replace the toolchain's -qarch. Their gain is -qipa's.
XLC = """
level: -O3 -qstrict
inline: -Q
level loose: -O3
level: -O2
: -qmaxmem=-1
inline: -Q=100
inline: -Q=500
unroll: -qunroll=2
unroll: -qunroll=4
unroll: -qunroll=8
unroll: -qnounroll
ipa: -qipa
ipa: -qipa=level=2
: -qinlglue
: -qproclocal
: -qlibansi
: -qansialias
: -qcompact
"""
TABLES = {"gcc": GCC, "old-gcc": OLD_GCC, "clang": CLANG, "xlc": XLC}


def choices_for(compiler: Compiler, native: bool) -> list[Choice]:
    allowed = {"loose": True, "ppc": compiler.powerpc, "native": native}
    choices = []
    for line in TABLES[compiler.dialect].strip().splitlines():
        head, _, tail = line.partition(": ")
        group, *marks = head.split(" ")
        if all(allowed[mark] for mark in marks):
            flags = tuple(flag for flag in FLAG.findall(tail) if flag not in GUARDS)
            guards = tuple(flag for flag in GUARDS if flag in tail.split())
            choices.append(Choice(flags, group or tail, "loose" in marks, guards))
    return choices


def usual_for(compiler: Compiler) -> list[Choice]:
    """Each table begins with them."""
    return choices_for(compiler, native=False)[:2]
