; The tuned forward pass, as far as the masses, with no multiplying.
;
; With T(n) = n (n + 1) / 2,  w c = T(w + c) - T(w) - T(c).  T(c) is the same for every token, so the softmax
; does not see it. T(w) changes only when w does, so it is folded, with the bias, into a constant in the
; token's own code. What is left is one ADDD for each lane, whose offset holds w and whose register holds c.

        ifne    THREADED
        align   256
        endc
products                        ; for sweep.asm
        include "small.inc"
        ifne    ROOMY
        include "medium.inc"
        endc
triangle equ    *+2*256         ; T(n) is at triangle + 2 n
        include "triangle.inc"

; Fetch context number \1, and add nearly twice its size to X.  In: Y and U = the window's rows.
fetch_lane macro
        ldb     2*\1,y
        addb    2*\1,u
        ifgt    WIDTH-3
        lbvs    weigh_huge
        else
        bvs     weigh_huge
        endc
        stb     <factor\1
        sex
        std     <context+2*\1
        aslb
        bvc     half@
        jsr     small_only
half@   rola
        ifne    THREADED
        adda    #triangle/256   ; it starts a page
        std     <doubled+2*\1
        suba    #triangle/256
        else
        std     <doubled+2*\1
        endc
        bpl     sized@
        comb
sized@  abx
        endm

; Load the registers that the tokens' code expects.
load_context macro
        ldy     <doubled
        ifgt    WIDTH-1
        ldu     <doubled+2
        endc
        ifeq    WIDTH-3
        ldx     <doubled+4
        endc
        endm

; A product with a share past SMALL fits a byte only while the other factor is within -64..63.  Keeps D and C.
small_only
        pshs    b
        ldb     #SMALL
        stb     <ceiling
        puls    b,pc

; A context number is too large for a byte, so the sweep cannot look its products up either.
weigh_huge
        clr     <ceiling
        jmp     weigh_wide

; Out: <context, every record's MASS, <scale, <top, and U = the first record with the largest share.
weigh   sts     <stack
        ldd     #records_end
        pshs    d
        ldb     #SMALL
        ifne    ROOMY
        lda     <reach
        asla
        bmi     rows@
        ldb     #MEDIUM
        endc
rows@   stb     <ceiling
        ldy     <row1
        ldu     <row2
        ldx     #WIDTH
        each_lane fetch_lane
; No score may pass 16 bits. The bias gives 2,048 at most, and LIFT is added. Each unit of a context number c
; gives at most reach + 1 for the product and (|c| + 1) / 2 for T(c), or 193 in all; with many units it takes a
; closer look. T(c) is never negative, which leaves room to take FAR from the lowest score that can pass.
        cmpx    #2*((32767-2048-LIFT)/193)
        bls     weigh_narrow
        ldd     #2048+LIFT
        ldx     #context
lane@   std     <sum
        ldb     1,x
        bpl     sized@
        negb
sized@  tfr     b,a
        lsra
        adda    <reach
        adda    #2
        mul
        addd    <sum
        lbmi    weigh_wide
        leax    2,x
        cmpx    #context+2*WIDTH
        bne     lane@
weigh_narrow
        ifne    THREADED
        include "hd6309/scores.asm"
        else
        include "scores.asm"
        endc

; In: X = the total mass; on the stack, every record that beat all those before it.
; Returns to the caller of `weigh`.
find_leader
        ifne    ROOMY
        cmpx    #256+scales_end-scales
        bhs     divide@
        lda     scales-256,x
        sta     <scale
        bra     scaled@
        endc
divide@ jsr     divide
        lda     <scale
scaled@ cmpa    #129            ; the share for a mass of 255 is the scale, less 1 from 129 on
        adca    #-1
        sta     <top
        puls    x
tied@   leau    ,x              ; a token that scored a little less may have the same share, and come first
        puls    x
        lda     MASS,x
        share_of_mass
        cmpa    <top
        beq     tied@
        lds     <stack
        rts

; The exact, slower way, for scores that might saturate. Part of `weigh`, with its stack.
weigh_wide
        lda     #NORMAL
        jsr     weigh_exactly
        clra
        ldu     #records
token@  cmpa    MASS,u
        bhs     beaten@
        lda     MASS,u
        pshs    u
beaten@ leau    RECORD,u
        cmpu    #records_end
        bne     token@
        bra     find_leader

        ifne    ROOMY
scales                          ; by total mass, from 256
        include "scales.inc"
scales_end
        endc

masses                          ; by score, up to the best
        ifne    THREADED
        fill    1,RAM_END-*-(FAR+256) ; the longer it is, the more often no score needs a floor
        endc
        include "masses.inc"
masses_end
