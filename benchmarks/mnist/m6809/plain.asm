; mnist, plainly: every weight is multiplied by its input.

        include "layout.asm"

        org     $2000
units   includebin "units.bin"
digits  includebin "digits.bin"

        include "network.asm"

weigh_image
        ldx     #bench_input+PIXELS
        stx     inputs_end
        ldu     #units
unit@   ldy     #bench_input
        leax    UNIT_SIZE-2*PIXELS,u
        bsr     add_products
        leau    UNIT_SIZE,u
        cmpu    #units+HIDDEN*UNIT_SIZE
        bne     unit@
        rts

; In: X = the plane; U = the first digit's record, as network.asm gives it.
weigh_plane
        leay    HIDDEN,x
        sty     inputs_end
        ldx     #digits+DIGIT_SIZE-2*HIDDEN
digit@  leay    -HIDDEN,y
        bsr     add_products
        leau    DIGIT_SIZE,u
        leax    DIGIT_SIZE-2*HIDDEN,x
        cmpx    #digits+DIGITS*DIGIT_SIZE
        blo     digit@
        rts

; Add to a sum the products of weights and input bytes.
; In: U = the record; X = the weights; Y = the inputs, up to `inputs_end`.  Out: X and Y at their ends.  Uses D.
add_products
        lda     ,y
        ldb     1,x
        mul
        add_positive LAST-1
        lda     ,y+
        ldb     ,x++
        bmi     negative@
        mul
        add_positive LAST-2
        bra     added@
negative@
        mul
        suba    -1,y            ; MUL took the negative byte for 256 more than it is
        bcc     added@          ; the product is 0
        add_negative LAST-2
added@  cmpy    inputs_end
        bne     add_products
        rts

inputs_end
        rmb     2
hidden  equ     *+2
        planes  PLANES
bench_input
        rmb     PIXELS

        end     bench_run
