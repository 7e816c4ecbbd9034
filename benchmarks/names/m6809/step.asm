; The tuned step: weigh, sweep, apply the large errors, and update the embeddings.

; Clear lane \1 of `back`.  In: D = 0.
clear_back macro
        std     <back\1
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
        ldy     #0
        ldu     #records
        jmp     <sweep

; The sweep comes back here, for the leader's and the target's errors.  In: Y = its part of lane 0 of `back`.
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

; In: `back` and <excess, and Y as above.
update_embeddings
        tfr     y,d
        addd    <back0
        std     <back0
        lsr     <excess
        ror     <excess+1
        ldx     <row1
        ldu     <row2
        each_lane update_embedding
        rts
