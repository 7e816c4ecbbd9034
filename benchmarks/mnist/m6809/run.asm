; Running a pass's code once for each unit. It leaves the total as 256 Y + X, where Y is signed.
; A pass's levels count 255 times at most, so neither register overflows.

; Where each unit's turn can start, as the offset of the branch that goes there.
UNLESS_HOPELESS equ unless_hopeless-turns
WITH_PAGE equ   with_page-turns
WITHOUT_PAGE equ without_page-turns

; In: U = the code; `turn` = one of the above.  Uses DP.
run_code
        stu     code
        ldd     #0
        std     bright_low
        std     bright_high
        ldx     #overflow
        pshs    x
        ldu     first_unit
        bra     first_turn

; Add the low byte of D to the sum's last, and what it carries to A.
add_last_byte macro
        addb    LAST,u
        stb     LAST,u
        adca    #0
        endm

; The passes leave for these two, which add the total to the sum.
low_done
        tfr     x,d
        add_last_byte
        leay    a,y             ; A is 15 at most
        tfr     y,d
        ora     #0              ; TSTA, for which XRoar would count a cycle more
        bpl     positive
        bra     negative
high_done
        tfr     x,d
        times_16
        addd    #0
bright_low equ  *-2
        add_last_byte
        sta     carried
        tfr     y,d
        times_16
        addd    #0
bright_high equ *-2
        addd    #0
carried equ     *-1
        bpl     positive
negative
        add_negative LAST-2
        bra     next_unit
positive
        add_positive LAST-2
next_unit
        leau    >0,u
record_size equ *-2
first_turn
        cmpu    #0
records_end equ *-2
        bne     turns
turn    equ     *-1
turns   puls    x,pc

; Pass over a unit whose sum is negative, and sure to stay so.
unless_hopeless
        lda     SUM,u
        bmi     with_page
        lda     SLOPE,u
        ldb     #0              ; a sixteenth of the sum of the pixels' levels, rounded up
sixteenths equ  *-1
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
with_page
        lda     PAGE,u
        tfr     a,dp
without_page
        ldd     #0
        ldx     #0
        ldy     #0
        jmp     >0
code    equ     *-2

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
        ldd     #0
        suba    ,x+             ; sets the carry, which becomes the sign
        stx     4,s
        rora
        rorb
        add_negative LAST-2
        puls    d,x,pc
