; These two stand in for CHROUT and POLCAT. Each is called by the first instruction of the ROM's routine,
; returns past it, and takes the same time whatever it finds.

; In: A = a character.  Uses nothing.
on_print
        leas    2,s
        pshs    cc,x
        ldx     text
        cmpx    text_end
        beq     full
        sta     ,x+
        stx     text
        puls    cc,x,pc
full    swi

; Out: A = a key, or 0; N and Z to match.
on_poll leas    2,s
        pshs    cc,x
        ldx     key
        cmpx    keys_end
        beq     no_key
        lda     ,x+
        stx     key
        brn     *               ; with these, both ways take as long
        nop
        nop
        bra     polled
no_key  ldx     idle
        beq     waiting
        leax    -1,x
        stx     idle
        clra
polled  puls    cc,x
        tsta
        rts
waiting puls    cc,x
        swi

; For measuring them. Call the ROM's routine at U, X times: 15 * X + 5 cycles of this one's own.
calling jsr     ,u
        leax    -1,x
        bne     calling
        rts
