; The step on a 6309. It does what ../step.asm does, and spares the leader and the target MUL where it can.

; Multiply D by \1, a power of two.
times   macro
        ifgt    \1-1
        asld
        times   \1/2
        endc
        endm

; Clear lane \1 of `back`.  In: D = 0.
clear_back macro
        std     <back\1
        endm

; An error of -WHOLE needs no rounding. It takes 16 times the weight from lane \1 of `back`,
blame_whole macro
        ldb     OPERAND\1,x
        sex
        negd
        times   8
        std     <back\1
        endm

; and adds 16 times the context number to lane \1 of the record at U.
nudge_whole macro
        ldd     <context+2*\1
        addd    #128/16
        times   16
        add_to_lane \1
        endm

; Take lane \1 of `back`, less <excess, from the window's rows.
; In: X and U = the rows; Y, V and <third = the sweep's parts.  Uses Q.
update_embedding macro
        ldd     <excess
        subd    <back\1
        ifeq    \1
        subr    y,d
        endc
        ifeq    \1-1
        subr    v,d
        endc
        ifeq    \1-2
        subd    <third
        endc
        tfr     d,w
        add_saturating 2*\1,x
        tfr     w,d
        add_saturating 2*\1,u
        endm

; One step, towards the token <right.
step    jsr     weigh
        stu     <leader
        ldb     <right
        lda     #RECORD
        mul
        addd    #records
        tfr     d,x
        stx     <target
        lda     #OP_LDA
        ldb     <scale
        std     <sweep
        clra
        sta     MASS,u          ; the sweep passes over the leader, whose share is not yet known
; The target's error is its share less WHOLE. As a rule the sweep can apply the share like any other, and WHOLE
; follows: but not to the leader, nor where a number might saturate between the two.
        cmpr    x,u
        beq     at_once@
        lda     <reach
        asla
        bmi     at_once@
        lda     HIGH+BIAS,x
        inca
        bvs     at_once@
        sta     HIGH+BIAS,x
        ldd     CONSTANT,x
        addd    #16
        std     CONSTANT,x
        each_lane blame_whole
        ldd     #in_two
        std     finish+1
        lda     #(-TOKENS*TALLY)&255
        bra     start@
at_once@ ldd    #at_once
        std     finish+1
        clrd
        each_lane clear_back
        lda     MASS,x
        stb     MASS,x
        share_of_mass
        sta     <owed
        adda    #(-TOKENS*TALLY)&255
start@  sta     <tally
        ldx     #0
        stx     <excess
        tfr     x,y
        tfr     x,v
        ldu     #records-RECORD
        jsr     <sweep          ; it leaves parts of `back` in Y, V and X
        enter
        ldb     <tally
        leader_share
        ldu     <leader
        cmpu    <target
        beq     both@
        decb                    ; is it a small share after all?
        cmpb    <ceiling
        bhs     large@
        test_a
        bne     large@
        cmpu    #LAST
        beq     large@
        addb    #products/256
        lda     #OP_RTS         ; then sweep that token alone
        sta     <sweep
        tfr     b,dp
        jsr     BLAME,u
        enter
        stx     <third
        bra     finish
both@   stx     <third
        bra     whole@
large@  incb
        stx     <third
        jsr     apply_error
finish  jmp     >0
at_once ldu     <target
        ldb     <owed
        clra
whole@  deca                    ; take WHOLE
        jsr     apply_error
        jmp     update_embeddings
in_two  ldu     <target
        each_lane nudge_whole

update_embeddings
        lsr     <excess
        ror     <excess+1
        ldx     <row1
        ldu     <row2
        each_lane update_embedding
        rts
