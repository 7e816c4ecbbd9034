"""Blocks as x86-64 assembly. x86_64.s says what each register holds.

Only the usual case of each action is here, and anything else goes to the interpreter. So translating a
block changes no result and no count.
"""

from collections.abc import Iterator, Sequence

from . import kinds
from .blocks import DecodedBlock
from .constants import (
    ABSOLUTE,
    BLOCK_SLOTS,
    BRANCH_ENTRIES,
    CARRY,
    CONDITIONAL,
    CTR,
    INDIRECT,
    LR,
    NEGATES,
    NOWHERE,
    SINGLE,
    SUBTRACTS,
    SUMMARY,
    WRITABLE,
    ZERO,
)
from .instructions import Action, signed

# These take x in eax and leave the result there. {x}, {y}, {c} and {d} are operands.
SET_CARRY = f"setc byte ptr [rbx + {4 * CARRY}]"
CONDITION = "mov eax, 2; mov ecx, 8; cmov{0} eax, ecx; mov ecx, 4; cmov{1} eax, ecx"
SUMMARISE = f"or eax, [rbx + {4 * SUMMARY}]"
RESULTS = {
    kinds.ADD: "add eax, {y}",
    kinds.ADD_CARRYING: "mov ecx, {c}; neg ecx; adc eax, {y};" + SET_CARRY,
    kinds.SUBTRACT: "neg eax; add eax, {y}",
    kinds.SUBTRACT_CARRYING: "not eax; mov ecx, {c}; or ecx, {mode}; neg ecx; adc eax, {y};" + SET_CARRY,
    kinds.MULTIPLY: "imul eax, {y}",
    kinds.MULTIPLY_HIGH: "imul {y}; mov eax, edx",
    kinds.MULTIPLY_HIGH_UNSIGNED: "mul {y}; mov eax, edx",
    kinds.DIVIDE: "mov ecx, {y}; lea edx, [rcx + 1]; cmp edx, 1; jbe {rare}; cdq; idiv ecx",
    kinds.DIVIDE_UNSIGNED: "cmp {y}, 0; je {rare}; xor edx, edx; div {y}",
    kinds.AND: "and eax, {y}",
    kinds.OR: "or eax, {y}",
    kinds.XOR: "xor eax, {y}",
    kinds.SHIFT_LEFT: "mov ecx, {y}; shl rax, cl",
    kinds.SHIFT_RIGHT: "mov ecx, {y}; shr rax, cl",
    kinds.SHIFT_RIGHT_SIGNED: "mov ecx, {y}; cdqe; sar rax, cl;"
    "mov rdx, rax; shl rdx, cl; cmp edx, {x}; setne dl;"
    f"mov ecx, eax; shr ecx, 31; and ecx, edx; mov [rbx + {4 * CARRY}], ecx",
    kinds.ROTATE: "rol eax, {bits}; and eax, {y}",
    kinds.INSERT: "rol eax, {bits}; xor eax, {d}; and eax, {y}; xor eax, {d}",
    kinds.EXTEND_SIGN: "shl eax, {y}; sar eax, {y}",
    kinds.LEADING_ZEROS: "mov ecx, 63; bsr eax, eax; cmovz eax, ecx; xor eax, 31",
    kinds.COMPARE: f"cmp eax, {{y}}; {CONDITION.format('l', 'g')}; {SUMMARISE}",
    kinds.COMPARE_UNSIGNED: f"cmp eax, {{y}}; {CONDITION.format('b', 'a')}; {SUMMARISE}",
    kinds.FLOAT_COMPARE: "movsd xmm0, {fa}; ucomisd xmm0, {fb}; jp {rare};" + CONDITION.format("b", "a"),
}
LOGIC_RESULTS = {  # by truth table
    0b0100: "mov ecx, {y}; not ecx; and eax, ecx",
    0b0001: "or eax, {y}; not eax",
    0b1001: "xor eax, {y}; not eax",
    0b1101: "mov ecx, {y}; not ecx; or eax, ecx",
    0b0111: "and eax, {y}; not eax",
}

# These take the address in eax. A line that is the last used of its set can be read, and using it again
# changes no cache. There are 256 sets, of 16 bytes each.
READ = "mov ecx, eax; shr ecx, 5; movzx edx, cl; add edx, edx;"
READ += "cmp ecx, [rbx + 8*rdx + AT_DATA_CACHE]; jne {rare};"
WRITE = READ + f"shr ecx, 7; test byte ptr [r11 + rcx], {WRITABLE}; jz {{rare}};"
# Takes a double in rdx, which is rare unless it is a zero or at least the smallest normal single.
NOT_TINY = "lea rcx, [2*rdx - 1]; shr rcx, 53; cmp ecx, 897; jb {rare};"
ACCESSES = {
    kinds.LOAD_BYTE: READ + "movzx edx, byte ptr [r12 + rax]; mov {d}, edx",
    kinds.LOAD_HALF: READ + "mov edx, [r12 + rax]; bswap edx; shr edx, 16; mov {d}, edx",
    kinds.LOAD_SIGNED_HALF: READ + "mov edx, [r12 + rax]; bswap edx; sar edx, 16; mov {d}, edx",
    kinds.LOAD_WORD: READ + "mov edx, [r12 + rax]; bswap edx; mov {d}, edx",
    kinds.LOAD_SINGLE: READ + "mov edx, [r12 + rax]; bswap edx;"
    "lea ecx, [2*rdx]; cmp ecx, 0xff000000; jae {rare};"
    "movd xmm0, edx; cvtss2sd xmm0, xmm0; movsd {fd}, xmm0",
    kinds.LOAD_DOUBLE: READ + "mov rdx, [r12 + rax]; bswap rdx; mov {fd}, rdx",
    kinds.STORE_BYTE: WRITE + "mov edx, {d}; mov [r12 + rax], dl",
    kinds.STORE_HALF: WRITE + "mov edx, {d}; rol dx, 8; mov [r12 + rax], dx",
    kinds.STORE_WORD: WRITE + "mov edx, {d}; bswap edx; mov [r12 + rax], edx",
    kinds.STORE_SINGLE: f"{WRITE} mov rdx, {{fd}}; {NOT_TINY}"
    "mov rcx, rdx; shl rcx, 5; shr rdx, 62; shld rdx, rcx, 30; bswap edx; mov [r12 + rax], edx",
    kinds.STORE_DOUBLE: WRITE + "mov rdx, {fd}; bswap rdx; mov [r12 + rax], rdx",
}

# These take register a in xmm0 and leave the result there. See `multiply_add` for the single's method.
FLOAT_RESULTS = {
    kinds.FLOAT_ADD: "{add}sd xmm0, {fb}",
    kinds.FLOAT_MULTIPLY: "mulsd xmm0, {fb}",
    kinds.FLOAT_DIVIDE: "divsd xmm0, {fb}",
    kinds.FLOAT_MULTIPLY_ADD: f"mulsd xmm0, {{fc}}; {{add}}sd xmm0, {{fb}}; movq rdx, xmm0; {NOT_TINY}"
    "shl edx, 3; cmp edx, 0x80000000; je {rare}",
}
FUSED_DOUBLE = "movsd xmm1, {fc}; vfm{add}213sd xmm0, xmm1, {fb}"

# These update a branch's counter as `mispredicts` does, and make edx 1 if the guess was wrong.
COUNTER = "movzx eax, byte ptr [rbx + AT_TAKEN + {0}]; cmp eax, 2; {1}; mov [rbx + AT_TAKEN + {0}], al"
TAKEN, NOT_TAKEN = "setb dl; cmp eax, 3; adc eax, 0", "setae dl; cmp eax, 1; adc eax, -1"
TARGET = "cmp esi, [rbx + AT_TARGETS + 4*{0}]; setne al; or dl, al; mov [rbx + AT_TARGETS + 4*{0}], esi"
# Jumps to the translated block at esi, if there is one at the head of its slot.
FIND = f"""mov eax, esi; and eax, {4 * BLOCK_SLOTS - 4}; mov rax, [rbx + 2*rax + AT_TABLE]
test rax, rax; jz leave; cmp esi, [rax + BLOCK_ADDRESS]; jne leave
mov rax, [rax + BLOCK_ENTRY]; test rax, rax; jz leave; jmp rax"""


class AssemblyWriter:
    def __init__(self, blocks: Sequence[DecodedBlock], layout: dict[str, int], can_fuse: bool) -> None:
        self._blocks, self._layout, self._can_fuse = blocks, layout, can_fuse
        self._starts = {block.address for block in blocks}
        self._aside: list[str] = []  # the rare cases, kept out of the way
        self._labels = 0

    def lines(self, shared: str) -> Iterator[str]:
        """The whole source. `entries` lists where each block starts."""
        for name, value in self._layout.items():
            yield f"{name} = {value}"
        yield shared
        for block in self._blocks:
            yield f".Lat{block.address}:"
            *actions, (branch, _) = block.actions
            for index, (action, number) in enumerate(actions):
                where = f"mov rdi, {block.handle} + BLOCK_ACTIONS + {index}*ACTION_SIZE"
                yield self._action(action, f"{where}; mov esi, {block.address + 4 * number}; call perform")
            yield from self._branch(block, branch)
        yield from self._aside
        yield ".data; .globl entries; entries:"
        for block in self._blocks:
            yield f".quad .Lat{block.address}"

    def _set_aside(self, code: str) -> tuple[str, str]:
        """Gives the label of this code, and the label to which it comes back."""
        self._labels += 1
        rare, back = f".Lrare{self._labels}", f".Lback{self._labels}"
        self._aside.append(f"{rare}: {code}; jmp {back}")
        return rare, back

    def _action(self, action: Action, interpret: str) -> str:
        template = self._template(action)
        if not template:
            return interpret
        rare = ""
        if "{rare}" in template:
            rare, back = self._set_aside(interpret)
            template += f"; {back}:"
        words = {name: f"dword ptr [rbx + {4 * getattr(action, name)}]" for name in "abcd"}
        floats = {f"f{name}": f"qword ptr [rbx + AT_FLOATS + {8 * getattr(action, name)}]" for name in "abcd"}
        y = signed(action.value) if action.b == ZERO else words["b"]
        add = "sub" if action.mode & SUBTRACTS else "add"
        return template.format(
            x=words["a"], y=y, bits=action.c, mode=action.mode, add=add, rare=rare, **words, **floats
        )

    def _template(self, action: Action) -> str:
        kind, mode = action.kind, int(action.mode)
        if kind in RESULTS or kind == kinds.LOGIC:
            return f"mov eax, {{x}}; {RESULTS.get(kind) or LOGIC_RESULTS[mode]}; mov {{d}}, eax"
        if kind in ACCESSES:
            return (
                "mov eax, {x}; add eax, {y};" + ACCESSES[kind] + "; mov {c}, eax" * bool(action.c != NOWHERE)
            )
        deliver = "btc rdx, 63;" * bool(mode & NEGATES) + "mov {fd}, rdx"
        if kind == kinds.FLOAT_MOVE:
            return "mov rdx, {fb};" + "btr rdx, 63;" * bool(mode & ABSOLUTE) + deliver
        work = FLOAT_RESULTS.get(kind)
        if kind == kinds.FLOAT_MULTIPLY_ADD and not mode & SINGLE:
            work = FUSED_DOUBLE if self._can_fuse else None
        if not work:
            return ""
        work += "; cvtsd2ss xmm0, xmm0; cvtss2sd xmm0, xmm0" * (mode & SINGLE)
        deliver = f"movq rdx, xmm0; {deliver}" if mode & NEGATES else "movsd {fd}, xmm0"
        return f"movsd xmm0, {{fa}}; {work}; ucomisd xmm0, xmm0; jp {{rare}}; {deliver}"

    def _branch(self, block: DecodedBlock, branch: Action) -> Iterator[str]:
        end, target = block.address + 4 * block.count, branch.value % 2**32
        entry, not_taken = (end // 4 - 1) % BRANCH_ENTRIES, f".Lon{block.address}"
        indirect = block.traits & INDIRECT
        yield "xor edx, edx"
        if indirect:
            yield f"mov esi, [rbx + {4 * branch.b}]; and esi, -4"
        if branch.d == LR:
            yield f"mov dword ptr [rbx + {4 * LR}], {end}"
        if branch.kind == kinds.BRANCH_COUNTING:
            yield f"dec dword ptr [rbx + {4 * CTR}]; {'jnz' if branch.mode & 2 else 'jz'} {not_taken}"
        if branch.a != ZERO:
            yield f"test dword ptr [rbx + {4 * branch.a}], {branch.c}"
            yield f"{'jz' if branch.mode & 8 else 'jnz'} {not_taken}"
        if indirect:
            yield f"cmp esi, {end}; je {not_taken}"
        if indirect or target != end:
            if block.traits & CONDITIONAL:
                yield COUNTER.format(entry, TAKEN)
            if indirect:
                yield TARGET.format(entry)
            yield from self._go_on(block, None if indirect else target, jumps=True)
        yield f"{not_taken}:"
        if block.traits & CONDITIONAL:
            yield COUNTER.format(entry, NOT_TAKEN)
        if block.traits & (CONDITIONAL | INDIRECT) or target == end:
            yield from self._go_on(block, end, jumps=False)

    def _go_on(self, block: DecodedBlock, target: int | None, jumps: bool) -> Iterator[str]:
        """Count the block, and go to the next. With no target, that is at esi."""
        set_target = "" if target is None else f"mov esi, {target};"
        rare, back = self._set_aside(f"{set_target} mov rcx, {block.handle}; call count")
        yield f"mov rax, [rbp + 8*rdx]; lea rcx, [r14 + {block.number}]"
        yield f"cmp rcx, [rax + STEP_KEY]; jne {rare}"
        yield f"mov r13, rax; mov eax, [rax + STEP_CYCLES]; add r15, rax; add r10, {block.count}"
        yield f"{back}: lea rbp, [r13 + STEP_FOLLOWERS + {16 * jumps}]"
        if target is None:
            yield FIND
        else:
            yield f"jmp .Lat{target}" if target in self._starts else f"{set_target} jmp leave"
