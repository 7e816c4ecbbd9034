; Running a pass's code once for each unit. It leaves the total as 256 Y + X, where Y is signed.
; A pass's levels count 255 times at most, so neither register overflows.

; In: U = the code; `sixteenths`, as `pass` takes it.  Uses DP.
run_code
        stu     code
        ldd     #0
        std     bright_low
        std     bright_high
        ldx     #overflow
        pshs    x
        ldu     first_unit
        bra     unit

; Add B to the sum's last byte, and keep A and the carry for later.
add_last_byte macro
        addb    LAST,u
        stb     LAST,u
        adca    #0
        sta     carried
        endm

; The passes leave for these two, which add the total to the sum.
low_done
        tfr     x,d
        add_last_byte
        tfr     y,d
        bra     add_rest
high_done
        tfr     x,d
        times_16
        addd    #0
bright_low equ  *-2
        add_last_byte
        tfr     y,d
        times_16
        addd    #0
bright_high equ *-2
add_rest
        addd    #0
carried equ     *-1
        bpl     positive@
        add_negative LAST-2
        bra     next_unit
positive@
        add_positive LAST-2
next_unit
        leau    >0,u
record_size equ *-2
        cmpu    #0
records_end equ *-2
        beq     done@
unit    ldb     #0
sixteenths equ  *-1
        beq     run@
        lda     SUM,u
        bmi     run@
        lda     SLOPE,u         ; the sum is negative: pass over the unit if it is sure to stay so
        mul
        lsra
        rorb
        lsra
        rorb
        lsra
        rorb
        lsra
        rorb
        addd    MARGIN,u
        addd    LAST-3,u
        bcc     next_unit
run@    lda     PAGE,u
        tfr     a,dp
        ldd     #0
        ldx     #0
        ldy     #0
        jmp     >0
code    equ     *-2
done@   puls    x,pc

; The running sum overflowed. Move it 32,768 towards 0, which is as far as can be from the next overflow. What
; the total will now miss, 32,768 times the level that follows the call, goes straight into the unit's sum.
; Keeps X, Y and U.
overflow
        eora    #$80
        pshs    d,x
        bmi     down@
        ldx     4,s
        lda     ,x+
        stx     4,s
        clrb
        lsra
        rorb
        add_positive LAST-2
        puls    d,x,pc
down@   ldx     4,s
        lda     ,x+
        stx     4,s
        clrb
        nega                    ; sets the carry, which becomes the sign
        rora
        rorb
        add_negative LAST-2
        puls    d,x,pc
