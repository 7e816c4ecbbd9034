; From the context to the masses: the middle of `weigh`, which falls into this and on into `find_leader`.

; Add T(w + c) for lane \1 to D.  In: twice the context in Y, U and X; past width 3, it loads X itself.
add_product macro
        ifeq    \1
        addd    >triangle,y
        endc
        ifeq    \1-1
        addd    >triangle,u
        endc
        ifgt    \1-1
        ifgt    WIDTH-3
        ldx     <doubled+2*\1
        endc
        addd    >triangle,x
        endc
        ifeq    SCORING
OPERAND\1 equ   *-2-score_code
        endc
        endm

; Score token \1, into the code that looks up its mass. Push its record if no token before it scored as high.
score_token macro
SCORING set     \1
        ldd     #0
        each_lane add_product
        std     >mass\1+1
        subd    <best
        ble     beaten@
        addd    <best
        std     <best
        ldd     #records+\1*RECORD
        pshs    d
beaten@
        endm

; Look up token \1's mass, and add it to X.  In: U + score = its place in `masses`.
mass_token macro
mass\1  ldd     #0
        cmpa    <floor
        bge     near@
        ldd     <floor
near@   ldb     d,u
        stb     records+\1*RECORD+MASS
        abx
        endm

        ldd     #$8000
        std     <best
        load_context
score_code
        each_token score_token
SCORE_CODE_SIZE equ (*-score_code)/TOKENS
        ldd     <best
        subd    #FAR
        std     <floor
        ldd     #masses_end-1
        subd    <best
        tfr     d,u
        ldx     #0
        each_token mass_token
