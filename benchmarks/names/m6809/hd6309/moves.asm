; High bytes that change, on a 6309. Every routine takes a record in U, keeps U, Y and V, and works with any DP.
; <reach is 63 until a weight is too large for the 8-bit offset in its token's code, and then 127.

; Write weight \1 into its token's code, as a move from 0.
adopt_lane macro
        lda     HIGH+\1,u
        clr     HIGH+\1,u
        jsr     move\1
        endm

; Start on the first token's code.
first_code macro
        lda     #63
        sta     <reach
        endm

; Write a token's bias and weights into its code.  In: D = 16 times the bias.
adopt_token macro
        addd    #LIFT
        std     CONSTANT,u
        each_lane adopt_lane
        endm

; Add \2, which is 1 or -1, to the high byte of lane \1, or go to \3 if it is then outside -64..63.  Uses D.
; T(w) and T(w - 1) differ by w.
move_by_one macro
        ldb     HIGH+\1,u
        addb    #\2
        aslb
        bvs     \3
        stb     OPERAND\1,u
        asrb
        stb     HIGH+\1,u
        stb     WEIGHT\1,u
        ifgt    \2
        negb
        else
        incb
        endc
        sex
        addd    CONSTANT,u
        std     CONSTANT,u
        endm

; move\1: add A to the high byte of lane \1, and patch the token's code.  Uses Q and X.
move_lane macro
up\1    move_by_one \1,1,far\1
        rts
down\1  move_by_one \1,-1,far\1
        rts
move\1  cmpa    #1
        beq     up\1
        cmpa    #-1
        beq     down\1
far\1   ldb     HIGH+\1,u
        addr    b,a
        bvc     fits@
        lda     #$7F            ; saturate: the carry is set if both were negative
        adca    #0
        sta     LOW+\1,u
fits@   sta     HIGH+\1,u
        sta     WEIGHT\1,u
        ldx     #triangle
        leax    b,x
        ldw     b,x
        ldx     #triangle
        leax    a,x
        subw    a,x
        addw    CONSTANT,u
        stw     CONSTANT,u
        asla
        bvs     wide@
        sta     OPERAND\1,u
        rts
wide@   lda     #127
        sta     >reach
        rts
        endm

        each_lane move_lane

; carry\1: the sweep's subtraction overflowed, upwards if it borrowed.  In and out: Q = four low bytes.  Keeps X.
carry_lane macro
carry\1 stq     LOW+\1/4*4,u
        ifeq    \1-BIAS
        lda     #-1             ; a share only lowers it
        jsr     >moveBIAS
        else
        bcc     down@
        move_by_one \1,1,far_up\1
        ldq     LOW+\1/4*4,u
        rts
far_up\1 lda    #1
        bra     far@
far_down\1 lda  #-1
far@    pshs    x
        jsr     >far\1
        puls    x
        bra     moved@
down@   move_by_one \1,-1,far_down\1
        endc
moved@  ldq     LOW+\1/4*4,u
        rts
        endm

        each_lane_and_bias carry_lane
