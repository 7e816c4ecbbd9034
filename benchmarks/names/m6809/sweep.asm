; The tuned step's inner loop: one pass over the records that turns each mass into a share, and applies
; it as an error. Nearly every share is small, and then all its products are looked up:
; row p of `products` holds (v * p) >> 4 for every signed byte v.
;
; While training, a lane's low byte is kept signed, with bit 7 flipped. A change can then be added to that
; byte alone, and V says, for either direction, that the high byte must follow. That is rare.

back0   rmb     2

ROW1    equ     products+128    ; v = 0 in the first row
TALLY   equ     ROW1/256-1      ; what each record adds to `tally`, besides its share

; Add lane \1's part to `back`.  Lane 0's sum is in Y.
blame_small macro
        ifeq    \1
        ldd     HIGH,u
        lda     a,x
        leay    a,y
        else
        ifgt    \1-1
        ldb     HIGH+\1,u
        endc
        ldb     b,x
        sex
        addd    #0
back\1  equ     *-2
        std     <back\1
        endc
        endm

; Update the low byte of lane \1. Two lanes go through D together.
nudge_small macro
        ifeq    \1&1
        ldd     LOW+\1,u
        suba    <16,x           ; the offset becomes the context number; the bias keeps 16
        else
        subb    <16,x
        endc
factor\1 equ    *-1
        bvc     same@
        jsr     carry\1
same@
        ifne    (\1&1)+\1/WIDTH
        std     LOW+\1/2*2,u
        endc
        endm

; Apply one small share.  In: A = the share - 1; U = its record; Y = lane 0's sum.  Uses D and X.
sweep_small
        adda    #ROW1/256
        sta     <row
        adda    #0
tally   equ     *-1
        sta     <tally
        ldx     #ROW1
row     equ     *-2
        each_lane blame_small
        each_lane_and_bias nudge_small
sweep_next
        leau    RECORD,u
; Enter here.  In: U = records; Y = 0.  Leaves for `swept`.
sweep   lda     #0
sweep_scale equ *-1
        ldb     MASS,u
        mul
        adca    #-1
        cmpa    #0              ; `weigh` sets how many rows are right for this step
ceiling equ     *-1
        ifgt    WIDTH-4
        lblo    sweep_small
        else
        blo     sweep_small
        endc
        tfr     a,b
        adda    #TALLY+1
        adda    <tally
        sta     <tally
        incb
        bne     large@
        cmpu    #records_end
        bne     sweep_next
        jmp     swept
large@  jsr     lower
        bra     sweep_next
