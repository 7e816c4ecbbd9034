# The routines that translated code shares. x86_64.py writes the rest, and defines the constants.
#
# Throughout:
#   rbx  the core's registers; the constants AT_* are offsets from here     r12  the program's memory
#   r13  the model's last step      rbp  its two followers for the way by which this block was reached
#   r14  what a step's key must be, less its block's number, for the step to be taken with no more ado
#   r15  cycles, and r10 instructions, not yet added to the core's          r11  the pages' rights
        .intel_syntax noprefix
        .section .note.GNU-stack, "", @progbits
        .text

# Called from C.  In: rdi = the registers, rsi = the memory, rdx = a translated block.  Out: eax = the next pc.
        .globl run
run:    push rbx; push rbp; push r12; push r13; push r14; push r15; push rax
        mov rbx, rdi
        mov r12, rsi
        mov r13, [rbx + AT_STEP]
        lea rbp, [r13 + STEP_FOLLOWERS]
        call reload
        jmp rdx

# Goes back to C.  In: esi = the next pc.
leave:  call store
        mov [rbx + AT_STEP], r13
        mov eax, esi
        pop rcx; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx
        ret

# Adds the counts to the core's.
store:  add [rbx + AT_CYCLES], r15
        add [rbx + AT_INSTRUCTIONS], r10
        ret

# Sets up r10, r11, r14 and r15 after C has run. Keeps rax, rdx and rsi.
reload: xor r15d, r15d
        xor r10d, r10d
        mov r11, [rbx + AT_PAGES]
        mov r14, [rbx + AT_CODE_MISSES]
        shl r14, 32
        cmp qword ptr [rbx + AT_EVENTS], 0
        je 1f
        bts r14, 63                     # a block with a miss goes through `count`
1:      ret

# Has the interpreter do one action.  In: rdi = the action, esi = its pc.  Does not return after a fault.
perform:
        push rsi
        call store
        mov rax, PERFORM_FUNCTION
        call rax
        call reload
        pop rsi
        test eax, eax
        jnz 1f
        ret
1:      pop rax
        jmp leave

# Has the core find the step.  In: rcx = the block, edx = 1 after a wrong guess, esi = the next pc.
# Out: r13 = the step.  Keeps esi.
count:  push rsi
        call store
        mov r8d, esi
        mov rsi, rcx
        mov rdi, r13
        lea rcx, [rbp - STEP_FOLLOWERS]
        sub rcx, r13
        shr ecx, 4                      # 1 if the block was reached by a jump
        mov rax, COUNT_FUNCTION
        call rax
        mov r13, rax
        pop rsi
        jmp reload
