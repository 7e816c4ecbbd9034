; From the context to the masses on a 6309: the middle of `weigh`, which falls into this and on into `find_leader`.
;
; The tokens' code keeps the best score in V, and compares without a sign. LIFT makes it likely that no score is
; negative, and one that is will seem the best. So if V ends below the length of `masses`, every score has its
; place there, and none needs a floor.

; Look up token \1's mass, and add it to X.  In: U + score = its place in `masses`.
mass_token macro
        ldb     >0,u
        stb     >records+\1*RECORD+MASS
        abx
        endm

; Add T(w + c) for lane \1 to W, whatever the weight.  In: U = the record.  Uses B and X.
add_any_product macro
        ldb     HIGH+\1,u
        ldx     <doubled+2*\1
        leax    b,x
        addw    b,x
        endm

        lda     <reach
        asla
        bmi     rescore
        tfr     0,v
        load_context
        jmp     score_code

; The slower way. It finds the best score with its sign, and raises the lowest to a floor, where the mass is
; still 1. If a weight is too large for its token's code, it works the scores out too.
rescore lds     <stack
        ldd     #records_end
        pshs    d
        ldd     #$8000
        std     <best
        ldu     #records
        ldy     #mass_code+SCORE
        lda     <reach
token@  ldw     ,y
        bita    #64
        beq     known@
        ldw     CONSTANT,u
        each_lane add_any_product
        stw     ,y
known@  cmpw    <best
        ble     beaten@
        stw     <best
        pshs    u
beaten@ leay    MASS_CODE_SIZE,y
        leau    RECORD,u
        cmpu    #records_end
        bne     token@
        ldu     <best
        leax    -FAR,u
        ldb     #TOKENS
floor@  leay    -MASS_CODE_SIZE,y
        cmpx    ,y
        ble     high@
        stx     ,y
high@   decb
        bne     floor@
        tfr     u,v
        bra     weigh_masses

; The last token's code comes here.
scored  tfr     v,x
        leax    -1,x            ; with every score 0, no record was pushed
        cmpx    #masses_end-1-masses
        lbhs    rescore

; In: V = the best score.
weigh_masses
        ldu     #masses_end-1
        subr    v,u
        ldx     #0
mass_code
        each_token mass_token
