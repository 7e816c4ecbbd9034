; What both programs agree on with ../assembly.py, which also defines SHIFT, PLANES and the records' sizes.

PIXELS  equ     784
HIDDEN  equ     32
DIGITS  equ     10

bench_piece equ PIXELS          ; one image at a time

; The hidden values have PLANES bytes each: 2, unless a weights file's own shift leaves more. They lie in planes,
; with every value's highest byte in the first. A plane has two bytes before it, for tuned.asm.
PLANE_SIZE equ  2+HIDDEN

; Make room for \1 planes.
planes  macro
        fdb     -1
        rmb     HIDDEN
        ifgt    \1-1
        planes  \1-1
        endc
        endm

; Each hidden unit and each digit has a record, with its sum, its bias and its weights.
; A sum has its top bit flipped, so it never wraps, and a carry can run on until it stops by itself.
; Between images it holds the bias.
SCORE   equ     1               ; a digit's sum has 8 bytes,
SUM     equ     3               ; and a hidden unit's 6. Both end at the same place.
LAST    equ     8
BIAS    equ     9               ; as long as the sum

; Add an unsigned D to the sum's bytes \1 and \1 + 1.  In: U = the record.  Uses D.
add_positive macro
        addd    \1,u
        std     \1,u
        bcc     done@
        inc     \1-1,u
        bne     done@
        lda     #\1-1
carry@  deca
        inc     a,u
        beq     carry@
done@
        endm

; The same for a negative D.
add_negative macro
        addd    \1,u
        std     \1,u
        bcs     done@
        lda     #\1
borrow@ deca
        ldb     a,u
        subb    #1
        stb     a,u
        bcs     borrow@
done@
        endm
