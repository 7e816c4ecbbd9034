; A stand-in for HDB-DOS: it reads the second file of drive 0 over DriveWire, and starts it as the agent.
; Like HDB-DOS it uses READEX and leaves a CoCo 3 at the fast clock. It takes the file's granules to be in order.
; It asks only once, and then waits: for ever, as the host may be held up. It reads a damaged sector again,
; eight times at most, because the agent's `receive` loses a byte that starts just as one of its ticks ends.

ticks   equ     $20
request equ     $21             ; operation, drive, three bytes of sector number
sum     equ     $26
status  equ     $28
buffer  equ     $29
tries   equ     $2B

        ifeq    BAUD
        org     $C000
        fcc     "DK"
        else
        include "reset.inc"
        endc

        lds     #$7F00
        ldd     #$3402
        sta     $FF21
        stb     $FF20
        clr     $FF21
        stb     $FF20
        sta     $FF21
        sta     $FF23
        jsr     link_speed
        ldd     #$D200
        std     <request
        stb     <request+2
        ldd     #17*18+2
        ldx     #$0600
        bsr     read
        lda     $0600+32+13     ; the first granule
        ldb     #9
        mul
        ldx     #AGENT-5        ; so that the segment's header falls before the agent
next    bsr     read
        ldd     <request+3
        incb
        cmpx    #AGENT+$600
        blo     next
        jmp     AGENT

; Read a sector.  In: D = its number; X = buffer.  Out: X = the buffer's end.
read    std     <request+3
        stx     <buffer
        lda     #8
        sta     <tries
ask     ldx     #request
        ldy     #5
        jsr     send
        ldx     <buffer
        ldy     #256
        bsr     hear
        pshs    x
        ldd     #0
add     addb    ,-x
        adca    #0
        cmpx    <buffer
        bne     add
        std     <sum
        ldx     #sum
        ldy     #2
        jsr     send
        ldx     #status
        leay    1,y
        bsr     hear
        puls    x
        lda     <status
        beq     heard
        dec     <tries
        bne     ask
give_up bra     give_up

; Receive.  In: X = buffer; Y = count.  Out: X = the end of what came, which may be less.
hear    pshs    x
listen_on
        jsr     receive
        cmpx    ,s
        beq     listen_on
        leas    2,s
heard   rts

        include "link.inc"
