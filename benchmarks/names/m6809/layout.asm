; Constants, and the start of the direct page. ../assembly.py defines TOKENS, WIDTH and the other parameters.
; THREADED is 1 where each token has code of its own, from the files in hd6309/.
; In every file here, DP is on `page`, and a routine may use every other register unless it says otherwise.

        include "each.inc"      ; each_token and each_lane: a macro, called once for each number

WHOLE   equ     256             ; the shares add up to this
NORMAL  equ     16              ; the sharpness of temperature 1
ROW     equ     2*WIDTH         ; bytes in an embedding

; A token's record. Its WIDTH weights and its bias are its lanes, with the high bytes kept apart from the low.
BIAS    equ     WIDTH           ; the last lane

        org     ORIGIN
        ifne    THREADED
        include "hd6309/records.asm"
        align   256
        else
MASS    equ     0               ; e, 1-255
HIGH    equ     1
LOW     equ     HIGH+WIDTH+1
SHARE   equ     LOW+WIDTH+1     ; signed, 16 bits: the score at first, then the share
TOKEN   equ     SHARE+2         ; its number
CODE    equ     TOKEN+1         ; for the tuned step: where its score is worked out
RECORD  equ     CODE+2
LIFT    equ     0               ; added to every score, which the softmax does not see
        endc

; TSTA, in the same 2 cycles. XRoar 1.13 charges 3 for the real one, and its counts would then differ.
test_a  macro
        ora     #0
        endm

; Put DP on `page`.  Uses A.
enter   macro
        lda     #page/256
        tfr     a,dp
        endm

page
        setdp   page/256

row1    rmb     2               ; the window: a row of e1,
row2    rmb     2               ; and one of e2
right   rmb     1               ; the token that follows it
cursor  rmb     2               ; into the examples
context rmb     2*WIDTH
best    rmb     2               ; the highest score
scale   rmb     1               ; k
sum     rmb     3               ; scratch
