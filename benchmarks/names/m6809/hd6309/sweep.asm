; The 6309's inner loop. It does what ../sweep.asm does, but points the direct page at the share's row of
; `products`, so that a product is a direct operand. For `back`, the operands are in the token's own code.

; Room for lane \1 of `back`.
back_lane macro
back\1  rmb     2
        endm

        each_lane back_lane

TALLY   equ     products/256-1  ; what each record adds to `tally`, besides its share

; Sweep, and leave for `swept`.  In: `back` is clear; D = 0.
start_sweep macro
        tfr     d,y
        tfr     d,v
        ldx     #0
        ldu     #records-RECORD
        jmp     <sweep
        endm

; Add register \1 to lane \2 of `back`, if there is one.  Uses D.
gather  macro
        ifgt    WIDTH-\2
        ldd     <back\2
        addr    \1,d
        std     <back\2
        endc
        endm

; Add to `back` what the sweep left in registers.  Uses D.
gather_back macro
        gather  y,0
        gather  v,1
        endm

; Update the low byte of lane \1. Four lanes go through Q together.
nudge_small macro
        ifeq    \1&3
        ifgt    WIDTH-3
        ldq     LOW+\1,u
        endc
        suba    <16             ; the address becomes the context number; the bias keeps 16
        endc
        ifeq    (\1&3)-1
        subb    <16
        endc
        ifeq    (\1&3)-2
        sube    <16
        endc
        ifeq    (\1&3)-3
        subf    <16
        endc
factor\1 equ    *-1
        bvc     same@
        jsr     >carry\1
same@
        ifne    (\1&3)/3+\1/WIDTH
        stq     LOW+\1/4*4,u
        endc
        endm

; A token's code comes here, with Q = its low bytes if they fit.
nudge   each_lane_and_bias nudge_small
; In: U = the record before the next one to sweep.
sweep   lda     #0
sweep_scale equ *-1
        ldb     RECORD+MASS,u
        mul
        adca    #-1
        cmpa    #0              ; `weigh` sets how many rows are right for this step
ceiling equ     *-1
        bhs     rare@
        adda    #products/256
        tfr     a,dp
        adda    #0
tally   equ     *-1
        sta     >tally
        jmp     RECORD+BLAME,u
rare@   leau    RECORD,u
        ldb     #page/256
        tfr     b,dp
        tfr     a,b
        adda    #TALLY+1
        adda    <tally
        sta     <tally
        incb
        bne     large@
        cmpu    #records_end
        bne     sweep
        gather  x,2
        jmp     swept
large@  pshs    x
        jsr     lower
        puls    x
        bra     sweep
