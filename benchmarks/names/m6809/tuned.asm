; names, as fast as can be.

        include "layout.asm"
        include "training.asm"
        include "model.asm"
        include "draw.asm"
        include "bench.asm"

        ifne    INFER
; Out: B = the widest token; X = the right token's share.
guess   jsr     weigh
        stu     <leader
        lda     MASS,u
        pshs    a
        clr     MASS,u
        ldd     #0
        std     <sum            ; the others' shares, and the largest of their masses
        ldu     #records
token@  lda     MASS,u
        cmpa    <sum+1
        bls     share@
        sta     <sum+1
share@  ldb     <scale
        mul
        adca    <sum
        sta     <sum
        leau    RECORD,u
        cmpu    #records_end
        bne     token@
        ldy     <leader
        puls    a
        sta     MASS,y
        ldb     <sum
        leader_share
        std     SHARE,y
        lda     <sum+1
        share_of_mass
        tfr     a,b
        clra
        cmpd    SHARE,y
        bge     caught@
        jsr     right_record
        cmpu    <leader
        beq     known@
        lda     MASS,u
        share_of_mass
        clr     SHARE,u
        sta     SHARE+1,u
        bra     known@
caught@ jsr     share_out       ; another token has caught up with the leader: work out every share
        jsr     widest
        jsr     right_record
known@  ldx     SHARE,u
        ldb     TOKEN,y
        rts
        endc

; To fit 32K, the results overwrite what has done its work: the guesses take only from the products,
; which come first; the output takes the rest.
guesses
bench_output equ guesses+3*EXAMPLES*INFER
        include "weigh.asm"

        end     bench_run
