; Turning a pass's lists into code, backwards from its end. The code has the running sum in D:
;
;       addd    slot            ; for each pixel of a level
;       bvc     next
;       jsr     [,s]            ; `overflow`
;       fcb     level
; next  ...
;       abx                     ; after each level: add the running sum to the total, a byte to each register
;       leay    a,y

OP_ADDD equ     $E3             ; indexed. A slot starts with its direct opcode,
NEAR    equ     $C8             ; or with this postbyte, for an 8-bit offset from U,
FAR     equ     $C9             ; or is a 16-bit offset that needs this one
OP_BVC  equ     $28
OP_JSR  equ     $AD             ; indexed,
AT_S    equ     $F4             ; with this postbyte for [,s]
OP_ABX  equ     $3A
OP_LEAY equ     $31A6           ; a,y
OP_JMP  equ     $7E

; Write the code for a pass.  In: `list` = the guard before its lists; X = the last that is not empty;
; `level_step`; Y = where the code is to leave for.  Out: U = the code.  Uses DP.
write_code
        ldu     code_end
        ldb     #OP_JMP
        pshu    b,y
        lda     #OP_JSR         ; PSHU then writes the five bytes of a check at once
        tfr     a,dp
        ldy     #AT_S*256
        cmpx    #high_lists+2*15
        bls     write_levels
        pshs    x
        ldx     #high_lists+2*15
        bsr     write_levels
        ldx     #bright_done+BRIGHT_DONE_SIZE
copy@   ldd     ,--x
        pshu    d
        cmpx    #bright_done
        bne     copy@
        ldb     #1
        stb     level_step
        puls    x

; Write the levels after `list`, up to the one whose list is at X.  In and out: U = the code; Y = AT_S and a level.
write_levels
        tfr     x,d
        stb     last_list
        ldb     list+1          ; the lists are all in one page
level@  addb    #2
        stb     list+1
        leay    <0,y
level_step equ  *-1
        ldb     #OP_ABX
        ldx     #OP_LEAY
        pshu    b,x
        ldx     >0
list    equ     *-2
        beq     written@
link@   ldd     #OP_BVC*256+3
        pshu    d,dp,y
        ldd     2,x
        pshu    d
        cmpa    #NEAR
        bhi     next@
        beq     near@
        ldb     #FAR
        pshu    b
near@   ldb     #OP_ADDD
        pshu    b
next@   ldx     ,x
        bne     link@
written@ ldb    list+1
        cmpb    #0
last_list equ   *-1
        bne     level@
        rts

; This goes between the levels that count once and those that count 16 times.
bright_done
        stx     >bright_low
        sty     >bright_high
        ldx     #0
        ldy     #0
BRIGHT_DONE_SIZE equ *-bright_done
