; The tuned step's errors that are too large for the sweep.
; Every routine takes a record in U, and keeps U and Y.

; Shift D right by 3.
eighth  macro
        lsra
        rorb
        lsra
        rorb
        lsra
        rorb
        endm

; Add (weight * error) >> 4 to lane \1 of `back`, and 8 * size, which `excess` takes off again.
; With 128 added to it, or taken from 128 for a negative error, a weight needs no sign.
blame_large macro
        lda     HIGH+\1,u
        ifne    RAISING
        eora    #$7F            ; 127 - weight
        else
        eora    #$80            ; 128 + weight
        endc
        ldb     <size+1
        mul
        ifne    RAISING
        addd    <size
        endc
        lsra
        rorb
        eighth
        addd    <back\1
        std     <back\1
        endm

; Take (context * error) >> 4 from lane \1: that is, add (context * -error + 15) >> 4.
nudge_large macro
        lda     <context+2*\1+1
        ifeq    RAISING
        coma                    ; -context - 1
        endc
        ldb     <size+1
        mul
        addd    <extra
        rora
        rorb
        eighth
        ldx     <context+2*\1   ; MUL took a negative factor for 256 more than it is
        ifne    RAISING
        bpl     signed@
        else
        bmi     signed@
        endc
        subd    <size16
signed@ add_to_lane \1
        endm

; Add D - 128 to lane \1.  With bit 7 flipped, B is signed as the low byte is, and A is the high byte's move.
add_to_lane macro
        eorb    #$80
        addb    LOW+\1,u
        bvc     added@
        inca
        bcc     added@
        suba    #2
added@  stb     LOW+\1,u
        test_a
        beq     same@
        jsr     move\1
same@
        endm

; Out: <size16, which is also added to <excess.  In: <size.  Uses D.
note_size macro
        lda     #16
        ldb     <size+1
        mul
        std     <size16
        addd    <excess
        std     <excess
        endm

ROUNDING equ    15+16*128       ; with the 128 that add_to_lane wants

; Apply a token's error to its lanes and to `back`.  In: D = the error, -356 to 255.
apply_error
        test_a
        lbmi    negative_error
; The same, for an error that is not negative.  In: B = the error.
lower   stb     <size+1
RAISING set     0
        ldd     <size
        addd    #ROUNDING
        std     <extra
        note_size
        each_lane blame_large
        each_lane nudge_large
        ldd     #128
        subd    <size
        jmp     nudge_bias

; In: <size.  The part of a negative error that changes the lanes.
raise_lanes
RAISING set     1
        ldd     #ROUNDING
        std     <extra
        note_size
        each_lane nudge_large
        ldd     #128
        addd    <size
; Add D - 128 to the bias.
nudge_bias
        add_to_lane BIAS
        rts

; In: <size.  The part of a negative error that changes `back`.
raise_blame
        each_lane blame_large
        rts

; A size past 255 is split in two. One part is a multiple of 16, so nothing is lost in the rounding,
; and both pull the same way, so they saturate as their sum would.
PART    equ     240
; In: D = an error, -356 to -1.
negative_error
        coma
        comb
        addd    #1
        stb     <size+1
        test_a
        bne     split@
        jsr     raise_blame
        jmp     raise_lanes
split@  subb    #PART
        lda     #PART
        pshs    d
        sta     <size+1
        jsr     raise_blame
        ldb     1,s
        stb     <size+1
        jsr     raise_blame
        jsr     raise_lanes
        puls    d
        sta     <size+1
        jmp     raise_lanes

; Add A, which is 1 or -1, to the high byte of the bias, and patch the token's code.  Uses D and X.
moveBIAS
        tfr     a,b
        adda    HIGH+BIAS,u
        bvs     full@
        sta     HIGH+BIAS,u
        aslb
        aslb
        aslb
        aslb
        sex
        ifne    THREADED
        addd    CONSTANT,u      ; and keeps X
        std     CONSTANT,u
        else
        ldx     CODE,u
        addd    CONSTANT,x
        std     CONSTANT,x
        endc
        rts
full@   lda     HIGH+BIAS,u
        sta     LOW+BIAS,u
        rts
