; The tuned step. weigh.asm has its forward half, sweep.asm its inner loop, lanes.asm its large errors, and
; moves.asm its high bytes that change. The sweep is patched through the direct page, so this file comes first.

doubled rmb     2*WIDTH         ; twice the context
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

        ifne    THREADED
        include "hd6309/sweep.asm"
        include "hd6309/moves.asm"
        else
        include "sweep.asm"
        include "moves.asm"
        endc
        include "lanes.asm"

; Clear lane \1 of `back`.  In: D = 0.
clear_back macro
        std     <back\1
        endm

; Add D to the number at \1,\2.
add_saturating macro
        addd    \1,\2
        bvc     fits@
        jsr     limit
fits@   std     \1,\2
        endm

; Take lane \1 of `back`, less <excess, from the window's rows.  In: X and U = the rows.  Uses D.
update_embedding macro
        ldd     <excess
        subd    <back\1
        std     <sum
        add_saturating 2*\1,x
        ldd     <sum
        add_saturating 2*\1,u
        endm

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

; One step, towards the token <right.
step    jsr     weigh
        stu     <leader
        clr     MASS,u          ; the sweep passes over the leader and the target, whose errors need more work
        ldb     <right
        lda     #RECORD
        mul
        ldx     #records
        leax    d,x
        stx     <target
        lda     MASS,x
        clr     MASS,x
        ldb     <scale
        stb     <sweep_scale
        mul
        adca    #0
        sta     <owed
        adda    #(-(TOKENS+1)*TALLY)&255
        sta     <tally
        ldd     #0
        std     <excess
        each_lane clear_back
        start_sweep

; The sweep comes back here, for the leader's and the target's errors.
swept   ldb     <tally
        leader_share
        ldu     <leader
        cmpu    <target
        beq     target@
        jsr     apply_error
        ldu     <target
        ldb     <owed
        clra
target@ deca                    ; take WHOLE
        jsr     apply_error

; In: `back` and <excess, and the registers that the sweep left.
update_embeddings
        gather_back
        lsr     <excess
        ror     <excess+1
        ldx     <row1
        ldu     <row2
        each_lane update_embedding
        rts
