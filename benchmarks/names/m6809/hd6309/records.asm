; On a 6309 a token's record is mostly code, with the token's numbers for operands. It has two parts:
; scores.asm runs the first, and sweep.asm the second. A record's address is that of its low bytes.

LIFT    equ     2048            ; added to every score, which the softmax does not see: see scores.asm
MASS_CODE_SIZE equ 8            ; a token's, in scores.asm,
SCORE   equ     2               ; and the operand in it that takes the score

; In the first record, note that \1 is here, or \2 bytes back.
place   macro
        ifeq    NUMBER
at_\1   equ     *-(\2)
        endc
        endm

; Add T(w + c) for lane \1 to D.  In: Y, U and X = triangle + 2 c; past width 3, it loads X itself.
add_product macro
        ifeq    \1
        addd    <0,y
        endc
        ifeq    \1-1
        addd    <0,u
        endc
        ifgt    \1-1
        ifgt    WIDTH-3
        ldx     <doubled+2*\1
        endc
        addd    <0,x
        endc
        place   OPERAND\1,1
        endm

; Add lane \1's part to `back`.  In: DP = the share's row of `products`; Y, V and X = the first three sums.
blame_small macro
        ldb     <0
        place   WEIGHT\1,1
        ifeq    \1
        leay    b,y
        endc
        ifeq    \1-1
        sex
        addr    d,v
        endc
        ifeq    \1-2
        leax    b,x
        endc
        ifgt    \1-2
        sex
        addd    >back\1
        std     >back\1
        endc
        endm

go_nudge macro
        ifeq    NUMBER+1-TOKENS
        jmp     nudge_last
        else
        jmp     nudge
        endc
        endm

; Token \1's record.
record  macro
NUMBER  set     \1
        ldd     #0              ; 16 times the bias, plus LIFT, less T(w) for each weight
        place   CONSTANT,2
        each_lane add_product
        std     >mass_code+\1*MASS_CODE_SIZE+SCORE
        cmpr    v,d
        bls     next@
        tfr     d,v             ; no token before it scored as high
        ldd     #low@
        pshs    d
        bra     next@
        place   MASS,0
        rmb     1
        place   HIGH,0
        rmb     WIDTH+1
        place   SHARE,0
        rmb     2
        place   TOKEN,0
        rmb     1
        place   BLAME,0
        ldu     #low@
        each_lane blame_small
        ifgt    WIDTH-3
        go_nudge
        place   LOW,0
low@    rmb     8
        else
        ldq     #0
        place   LOW,4
low@    equ     *-4
        go_nudge
        endc
next@
        endm

; Make \1 an offset from a record's address.
field   macro
\1      equ     at_\1-at_LOW
        endm

lane_fields macro
        field   OPERAND\1       ; twice the weight
        field   WEIGHT\1
        endm

score_code
        each_token record
RECORD  equ     (*-score_code)/TOKENS
        jmp     scored

        field   CONSTANT
        field   MASS
        field   HIGH
        field   SHARE
        field   TOKEN
        field   BLAME
        field   LOW
        each_lane lane_fields

records equ     at_LOW
records_end equ records+TOKENS*RECORD
        zmb     records_end+MASS+1-* ; up to a MASS that no token has
