; One inference. The including program supplies `hidden`, where the first plane starts, and two routines:
;   weigh_image  adds the image's products to the hidden units' sums
;   weigh_plane  adds those of the plane at X to the digits' sums, whose records start at U

TOP     equ     LAST-SHIFT/8-PLANES ; the byte of a sum where its hidden value starts, after `shift_left`

; Shift a hidden value left \1 times.  In and out: D = its two highest bytes, and the rest are in the sum.
shift_left macro
        asl     TOP+PLANES,u
        ifgt    PLANES-3
        rol     TOP+3,u
        endc
        ifgt    PLANES-2
        rol     TOP+2,u
        endc
        rolb
        rola
        ifgt    \1-1
        shift_left \1-1
        endc
        endm

; Put byte \1 of a hidden value, and any after it, from the sum into the planes.  In: X is just past its first.
put_low_bytes macro
        ifgt    PLANES-(\1)
        lda     TOP+\1,u
        sta     (\1)*PLANE_SIZE-1,x
        put_low_bytes \1+1
        endc
        endm

; In: an image at `bench_input`.  Out: the ten scores at `bench_output`, and `prediction`.
bench_run
        jsr     weigh_image
        jsr     rectify
        ldx     #hidden
        ldu     #digits-(PLANES-1) ; with the records taken to start early, products go higher in the sums
plane@  pshs    x,u
        jsr     weigh_plane
        puls    x,u
        leax    PLANE_SIZE,x
        leau    1,u
        cmpu    #digits
        bls     plane@
        jsr     put_scores
        jmp     first_highest

; Out: the hidden values.
rectify ldu     #units
        ldx     #hidden
unit@   lda     SUM,u
        bmi     positive@       ; its top bit is flipped
        ldd     #0
        ifgt    PLANES-2
        std     TOP+2,u
        endc
        bra     known@
positive@
        ldd     TOP,u
        shift_left 8-SHIFT%8
known@  sta     ,x+
        stb     PLANE_SIZE-1,x
        put_low_bytes 2
        ldd     BIAS,u
        std     SUM,u
        ldd     BIAS+2,u
        std     SUM+2,u
        ldd     BIAS+4,u
        std     SUM+4,u
        leau    UNIT_SIZE,u
        cmpx    #hidden+HIDDEN
        bne     unit@
        rts

; Move bytes \1 and \1 + 1 of a digit's sum to X, and put its bias back.  In: D = those bytes.
put_word macro
        std     \1,x
        ldd     BIAS+\1,u
        std     SCORE+\1,u
        endm

; Out: each digit's sum at `bench_output`.
put_scores
        ldu     #digits
        ldx     #bench_output
digit@  ldd     SCORE,u
        eora    #$80
        put_word 0
        ldd     SCORE+2,u
        put_word 2
        ldd     SCORE+4,u
        put_word 4
        ldd     SCORE+6,u
        put_word 6
        leau    DIGIT_SIZE,u
        leax    8,x
        cmpx    #bench_output_end
        bne     digit@
        rts

; Out: `prediction`, the first digit with the highest score.
first_highest
        ldx     #bench_output
better@ leau    ,x
next@   leax    8,x
        cmpx    #bench_output_end
        beq     done@
        ldd     ,x
        subd    ,u
        bgt     better@
        bne     next@
        ldd     2,x
        subd    2,u
        bne     differs@
        ldd     4,x
        subd    4,u
        bne     differs@
        ldd     6,x
        subd    6,u
differs@ bhi    better@
        bra     next@
done@   tfr     u,d
        subd    #bench_output
        lsrb
        lsrb
        lsrb
        stb     prediction
        rts

prediction
        rmb     1
bench_output
        rmb     8*DIGITS
bench_output_end
