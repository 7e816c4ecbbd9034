; The tuned training. step.asm has a step, weigh.asm its forward half, sweep.asm its inner loop, lanes.asm its
; large errors, and moves.asm its high bytes that change. The sweep is patched through the direct page, so it
; comes first.

doubled rmb     2*WIDTH         ; twice the context; if THREADED, plus `triangle`
stack   rmb     2
floor   rmb     2               ; a score so low that its mass is 1
reach   rmb     1               ; no weight's high byte has yet been outside -reach-1..reach
top     rmb     1               ; the largest share, before the shares are made to add up
leader  rmb     2               ; the first record with that share
target  rmb     2               ; the right token's record,
owed    rmb     1               ; and its share
size    fdb     0               ; an error without its sign, 0-255
size16  rmb     2               ; 16 times that
extra   rmb     2
excess  rmb     2               ; twice what each lane of `back` holds too much

; A = the share for the mass in A.  MUL leaves bit 7 of B in the carry, which is the rounding.  Uses B.
share_of_mass macro
        ldb     <scale
        mul
        adca    #0
        endm

; D = the leader's share.  In: B = the sum of the other shares, modulo 256.
; The shares miss WHOLE by 100 at most, so a signed byte holds the difference.
leader_share macro
        addb    <top
        negb
        sex
        addb    <top
        adca    #0
        endm

; Add D to the number at \1,\2.
add_saturating macro
        addd    \1,\2
        bvc     fits@
        jsr     limit
fits@   std     \1,\2
        endm

        ifne    THREADED
        include "hd6309/sweep.asm"
        include "hd6309/moves.asm"
        include "lanes.asm"
        include "hd6309/step.asm"
        else
        include "sweep.asm"
        include "moves.asm"
        include "lanes.asm"
        include "step.asm"
        endc

; Write every token's weights and bias into its code, and fall into the flip below.
begin_training
        first_code
        ldu     #records
token@  ldb     HIGH+BIAS,u
        lda     #16
        mul
        tst     HIGH+BIAS,u
        bpl     signed@
        suba    #16
signed@ adopt_token
        leau    RECORD,u
        cmpu    #records_end
        lbne    token@

; Flip bit 7 of every low byte, before training and after it: see sweep.asm.
end_training
        ldu     #records
token@  ldb     #LOW+BIAS
lane@   lda     b,u
        eora    #$80
        sta     b,u
        decb
        cmpb    #LOW
        bge     lane@
        leau    RECORD,u
        cmpu    #records_end
        bne     token@
        rts
