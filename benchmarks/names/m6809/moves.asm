; High bytes that change. Every routine takes a record in U, and keeps U and Y.

CONSTANT equ    1               ; in a token's code: 16 times its bias, less T(w) for each weight

; Write weight \1 into its token's code, as a move from 0.  In: U = the record; Y = the code.
adopt_lane macro
        ldd     #triangle
        std     <OPERAND\1,y
        lda     HIGH+\1,u
        clr     HIGH+\1,u
        jsr     move\1
        endm

; Start on the first token's code.
first_code macro
        clr     <reach
        ldy     #score_code
        endm

; Write a token's bias and weights into its code.  In: D = 16 times the bias; U = the record; Y = the code.
; Out: Y = the next token's code.
adopt_token macro
        sty     CODE,u
        std     CONSTANT,y
        each_lane adopt_lane
        leay    SCORE_CODE_SIZE,y
        endm

; move\1: add A to the high byte of lane \1, and patch the token's code in scores.asm.  Uses D and X.
move_lane macro
move\1  adda    HIGH+\1,u
        bvc     fits@
        lda     #$7F            ; saturate: the carry is set if both were negative
        adca    #0
        sta     LOW+\1,u
fits@   sta     HIGH+\1,u
        ldx     #triangle
        leax    a,x
        leax    a,x
        test_a
        bpl     sized@
        coma
sized@  cmpa    <reach
        bls     known@
        sta     <reach
known@  pshs    u
        ldu     CODE,u
        ldd     CONSTANT,u
        addd    [<OPERAND\1,u]
        subd    ,x
        std     CONSTANT,u
        stx     <OPERAND\1,u
        puls    u,pc
        endm

        each_lane move_lane

; carry\1: the sweep's subtraction overflowed, upwards if it borrowed.  In and out: D = the pair of low bytes.
carry_lane macro
carry\1 std     LOW+\1/2*2,u
        lda     #-1
        bcc     down@
        nega
down@
        ifeq    \1-BIAS
        jsr     moveBIAS
        else
        jsr     move\1
        endc
        ldd     LOW+\1/2*2,u
        ldx     <row
        rts
        endm

        each_lane_and_bias carry_lane
