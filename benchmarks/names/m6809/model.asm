; What every program shares: the start, the exact forward pass, and the walk through the examples.
; The including program supplies `begin_training`, `step` and `end_training`.

        include "multiply.asm"

; Start the generator.  In: D = the seed.  Keeps D, X, Y and U.
seed_random
        std     random_state
        bne     done@
        inc     random_state+1
done@   rts

; Out: D = the next 16 random bits.  Keeps X, Y and U.
random  ldd     random_state
        lsra                    ; s << 7 is s >> 1, moved up a byte
        rorb
        rora
        anda    #$80
        eorb    random_state
        eora    random_state+1
        stb     random_state
        lsrb                    ; s ^= s >> 9
        pshs    b
        eora    ,s+
        tfr     a,b
        eora    random_state    ; s ^= s << 8
        std     random_state
        rts

; Out: D = a parameter's first value.  Keeps X, Y and U.
random_parameter
        bsr     random
        anda    #3
        suba    #2
        rts

; Fill the embeddings and the records from the seed.
start   ldd     #SEED
        bsr     seed_random
        ldx     #e1
embed@  bsr     random_parameter
        std     ,x++
        cmpx    #e2+TOKENS*ROW
        bne     embed@
        ldu     #records
        clr     <sum
token@  leax    ,u
        ldy     #WIDTH
weight@ bsr     random_parameter
        sta     HIGH,x
        stb     LOW,x
        leax    1,x
        leay    -1,y
        bne     weight@
        clr     HIGH+BIAS,u
        clr     LOW+BIAS,u
        lda     <sum
        sta     TOKEN,u
        inc     <sum
        leau    RECORD,u
        cmpu    #records_end
        bne     token@
        rts

; Train from the seed.
train   bsr     start
        jsr     begin_training
        ldx     #0
epoch@  stx     epoch
        ifdef   DEMO
        jsr     show_progress
        endc
        ldx     epoch
        cmpx    #EPOCHS
        lbeq    end_training
        ldx     #step
        bsr     each_example
        ldx     epoch
        leax    1,x
        bra     epoch@

; In: X = a routine, to be called for each example with the window and <right set.
each_example
        stx     visit@+1        ; into the JSR below
        ldx     #stream
name@   bsr     open_window
word@   ldb     ,x+
        stb     <right
        stx     <cursor
visit@  jsr     >0
        ldx     <cursor
        ldb     <right
        beq     last@
        bsr     slide_window
        bra     word@
last@   cmpx    #stream+EXAMPLES
        bne     name@
        rts

; Make the window END, END.  Uses D.
open_window
        ldd     #e1
        std     <row1
        ldd     #e2
        std     <row2
        rts

; In: B = the token that enters the window.  Uses D and U.
slide_window
        ldu     <row2
        leau    -TOKENS*ROW,u
        stu     <row1
        lda     #ROW
        mul
        addd    #e2
        std     <row2
        rts

; Out: U = the right token's record.  Uses D.
right_record
        ldb     <right
        lda     #RECORD
        mul
        addd    #records
        tfr     d,u
        rts

; The forward pass.  In: A = sharpness.  Out: every record's SHARE.
forward bsr     weigh_exactly
        jsr     divide
        jmp     share_out

; In: A = sharpness.  Out: <context, every record's MASS, and X = their total.
weigh_exactly
        sta     stretch
        bsr     add_rows
        bsr     score_tokens
        jmp     weigh_tokens

; Out: <context.
add_rows
        ldx     <row1
        ldy     <row2
        ldu     #context
lane@   ldb     ,x++
        sex
        std     ,u
        ldb     ,y++
        sex
        addd    ,u
        std     ,u++
        cmpu    #context+2*WIDTH
        bne     lane@
        rts

; Out: every token's score, in its SHARE.
score_tokens
        ldu     #records
token@  ldb     HIGH+BIAS,u
        sex
        sta     <sum
        lda     #16
        mul
        tst     <sum
        bpl     biased@
        suba    #16
biased@ std     <sum+1
        ldx     #context
        leay    HIGH,u
lane@   lda     ,y+
        jsr     multiply
        pshs    a
        tfr     b,a
        ldb     product_low
        addd    <sum+1
        std     <sum+1
        puls    a
        adca    <sum
        sta     <sum
        leax    2,x
        cmpx    #context+2*WIDTH
        bne     lane@
        ldx     <sum+1
        ldb     <sum+1
        sex
        cmpa    <sum            ; it fits 16 bits if the top byte only repeats the sign
        beq     fits@
        ldx     #$7FFF
        tst     <sum
        bpl     fits@
        ldx     #$8000
fits@   stx     SHARE,u
        leau    RECORD,u
        cmpu    #records_end
        bne     token@
        rts

; From the scores.  Out: every record's MASS, and X = their total.
weigh_tokens
        bsr     widest
        stx     <best
        ldx     #0
        ldy     #exp_table+128
        ldu     #records
token@  ldd     <best
        subd    SHARE,u         ; unsigned, up to 65,535
        stb     <sum+2
        ldb     stretch
        mul
        test_a
        bne     far@
        stb     <sum
        lda     <sum+2
        ldb     stretch
        mul
        adda    <sum
        bcs     far@
        aslb                    ; A = the product >> 7
        rola
        bcc     near@
far@    lda     #255
near@   eora    #$80            ; an accumulator offset is signed
        ldb     a,y
        stb     MASS,u
        abx
        leau    RECORD,u
        cmpu    #records_end
        bne     token@
        rts

; Out: Y = the first record with the largest SHARE; X = that share.  Uses U.
widest  ldu     #records
; The same, among the records from U on.
widest_from
better@ leay    ,u
        ldx     SHARE,u
next@   leau    RECORD,u
        cmpu    #records_end
        beq     done@
        cmpx    SHARE,u
        bge     next@
        bra     better@
done@   rts

; In: X = the total mass.  Out: <scale.  Uses D and X.
; Only a total of 256 gives more than 255: that is two tokens of 255 and 1, and 255 gives them the same shares.
divide  stx     <sum
        ldd     <sum
        lsra
        rorb
        stb     <scale          ; the dividend's low byte leaves at the top as the quotient comes in below
        tfr     a,b
        lda     #1
        ldx     #8
bit@    asl     <scale
        rolb
        rola
        cmpd    <sum
        blo     next@
        subd    <sum
        inc     <scale
next@   leax    -1,x
        bne     bit@
        rts

; From the masses and <scale.  Out: every record's SHARE.
share_out
        ldx     #0
        ldu     #records
token@  lda     MASS,u
        ldb     <scale
        mul
        adca    #0              ; MUL leaves bit 7 of B in the carry, which is the rounding
        tfr     a,b
        clra
        std     SHARE,u
        abx
        leau    RECORD,u
        cmpu    #records_end
        bne     token@
        stx     <sum
        bsr     widest
        ldd     #WHOLE
        subd    <sum
        addd    SHARE,y
        std     SHARE,y
        rts

; What a sum of two 16-bit numbers saturates to.  In: the carry from the addition that overflowed.  Out: D.
limit   ldd     #$7FFF
        adcb    #0              ; the carry is set if both were negative
        adca    #0
        rts

exp_table
        include "exp.inc"
stream
        include "stream.inc"

random_state
        rmb     2
stretch                         ; the sharpness in use
        rmb     1
epoch   rmb     2               ; how many are done
e1      rmb     TOKENS*ROW
e2      rmb     TOKENS*ROW
        ifeq    THREADED
records rmb     TOKENS*RECORD
records_end
        fcb     0               ; a MASS that no token has
        endc
