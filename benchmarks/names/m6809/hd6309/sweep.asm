; The 6309's inner loop. It does what ../sweep.asm does, but points the direct page at the share's row of
; `products`, so that a product is a direct operand. For `back`, the operands are in the token's own code.

; Room for lane \1 of `back`.
back_lane macro
back\1  rmb     2
        endm

        each_lane back_lane
third   rmb     2               ; the sweep's part of lane 2, once X is needed

OP_LDA  equ     $86             ; immediate
OP_RTS  equ     $39
LAST    equ     records_end-RECORD
TALLY   equ     products/256-1  ; what each record adds to `tally`, besides its share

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

; A token's code comes to one of these, with Q = its low bytes if they fit.
nudge_last
        eim     #OP_LDA^OP_RTS,>sweep
nudge   each_lane_and_bias nudge_small
; Sweep the tokens after the record at U.  In: the first instruction, with the scale.  Out: DP is anywhere.
sweep   lda     #0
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
        inca
        bne     large@
        lda     >tally
        adda    #TALLY
        sta     >tally
swept@  cmpu    #LAST
        bne     sweep
        rts
large@  tfr     a,b
        adda    #TALLY
        adda    >tally
        sta     >tally
        enter
        pshs    x
        jsr     lower
        puls    x
        bra     swept@
