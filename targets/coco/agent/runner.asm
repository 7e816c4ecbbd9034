; Running one job and timing it against the video field. The host sends this to the agent, assembled for the
; machine and the job: runner.py defines the symbols, and has the same layout of `order` and `report`.
; From the SYNC in `launch` to the last poll, every path that yields a count has a fixed length.

        pragma  6309            ; only where HITACHI is set

PIA0    equ     $FF00
TIMER   equ     $0112           ; BASIC's count of fields
BECKER  equ     $FF42

RETURNED equ    0
EXPIRED equ     1
TRAPPED equ     2

        org     globals_end
order
entry   rmb     10              ; CC, DP, D, X, Y, U
entry_s rmb     2
entry_w rmb     4               ; W, V
entry_md rmb    1
address rmb     2
control rmb     2               ; PIA 0's two control registers
delay   rmb     3               ; 8 cycles for each of the word, and 0 to 7 more
settings rmb    3*SETTINGS      ; each an address and a byte
keys_end rmb    2
text_end rmb    2
report
fields  rmb     3               ; counts down to the time-out
key     rmb     2               ; the next one
text    rmb     2               ; where the next printed character goes
idle    rmb     2               ; calls of POLCAT that may still find no key
ending  rmb     1
exit    rmb     14              ; as an interrupt stacks them
exit_s  rmb     2
exit_w  rmb     4
polls   rmb     2*EDGES
polls_end
own_crc rmb     2
mark    rmb     1
        ifgt    *-(OWN_STACK-32)
        error   the runner's variables have outgrown their page
        endc

as_6809 macro
        ifne    HITACHI
        ldmd    #0
        endc
        endm

; \1 is 1 for a CoCo 3's fast clock.
clock   macro
        ifeq    MODEL-3
        sta     $FFD8+\1
        endc
        endm

        org     RUNNER

; The interrupt of each field. It comes first, so that a job which keeps its address finds it again.
on_irq  lda     PIA0+2
        ifne    BLIND           ; another source would never let go
        lda     #$34
        sta     PIA0+1
        endc
        ifne    KEEP_TIMER
        ldd     TIMER
        addd    #1
        std     TIMER
        endc
        ifeq    BAUD            ; a zero every 32 fields tells the host that the agent is still in charge
        lda     fields+2
        anda    #31
        bne     no_beat
        sta     BECKER
        bra     beaten
no_beat exg     a,a             ; as long as those two
beaten
        endc
        ldd     fields+1
        subd    #1
        std     fields+1
        lda     fields
        sbca    #0
        sta     fields
        lbcs    expired
        rti

launch  ldd     #$30FF          ; the keyboard's rows are inputs, and its columns outputs that rest high
        sta     PIA0+1
        sta     PIA0+3
        clr     PIA0
        stb     PIA0+2
        ldd     #$3435
        sta     PIA0+1
        stb     PIA0+3
        lda     #$FF
        sta     PIA0+2
        lda     #FIRST_MARK
        sta     mark
        jsr     marks
        clock   ENTRY_FAST
        jsr     one_edge
        ldu     #settings
        ldb     #SETTINGS
        jsr     poke_all
        ldx     delay
pad     leax    -1,x
        bne     pad
        ldb     delay+2         ; each bit that is set costs 1, 2 or 4 cycles more
        lsrb
        lbcs    pad2
pad2    lsrb
        bcc     pad4
        nop
pad4    lsrb
        bcc     padded
        nop
        nop
padded  ldd     control
        sta     PIA0+1
        stb     PIA0+3
        lds     entry_s
        ldd     #on_return
        std     ,s
        ldd     address
        std     to_job+1
        ifne    HITACHI
        ldw     entry_w+2
        tfr     w,v
        ldw     entry_w
        lda     entry_md
        sta     mode+2
        endc
        ldu     #entry
        pulu    cc,dp
        pshs    cc
        pulu    d,x,y
        ldu     ,u
        ifne    HITACHI
mode    ldmd    #0
        endc
        puls    cc
to_job  jmp     >0

; The ways that a job ends with all its registers on the stack.
expired as_6809
        lda     #EXPIRED
        bra     stopped
on_trap as_6809
        lda     #TRAPPED
stopped orcc    #$50
        clock   COUNT_FAST
        sta     ending
        sts     exit_s
        ldx     #exit
unstack puls    a
        sta     ,x+
        cmpx    #exit+14
        bne     unstack
        bra     ended

; The job's stack need only have room for its return address.
on_return
        pshs    cc              ; first, since MAME's LDMD changes the flags
        as_6809
        orcc    #$50
        clock   COUNT_FAST
        sts     exit_s
        lds     #exit+12
        pshs    a,b,dp,x,y,u,pc
        lda     [exit_s]
        pshs    a
        clr     ending

ended
        ifne    HITACHI
        stw     exit_w
        tfr     v,d
        std     exit_w+2
        endc
        lds     #OWN_STACK
        lda     #GLOBALS/256
        tfr     a,dp
        ldu     #tidy
        ldb     #(tidy_end-tidy)/3
        bsr     poke_all
        ifeq    MODEL-3
        ldd     $FF92           ; this acknowledges the GIME's interrupts
        endc

        bsr     poll_edges
        bsr     marks
        clr     to_job+1        ; as they were sent
        clr     to_job+2
        ifne    HITACHI
        clr     mode+2
        endc
        ldx     #AGENT
        ldy     #code_end-AGENT
        jsr     new_crc
        ldx     #RUNNER
        ldy     #runner_end-RUNNER
        jsr     crc
        std     own_crc
        jmp     called

; Count the polls up to each of the next edges: 11 cycles a poll, and 22 more an edge.  Uses A, B, X, Y, U.
poll_edges
        ldy     #PIA0+2
        ldu     #polls
        ldx     #0
        ldb     #1
poll    abx
        lda     1,y
        bpl     poll
        lda     ,y
        stx     ,u++
        nop
        cmpu    #polls_end
        bne     poll
        rts

; In: U = addresses, each with its byte; B = how many.  Uses A, B, X, U.
poke_all
        ldx     ,u++
        lda     ,u+
        sta     ,x
        decb
        bne     poke_all
        rts

; Tell the second clock of each of the next edges: by a numbered byte, or at an emulator's port.
marks   clock   0
        jsr     link_speed
        bsr     one_edge        ; this wait may be cut short by an edge that has already come
        ldb     #MARKS
next_mark
        pshs    b
        bsr     one_edge
        ifne    MARK_PORT
        sta     MARK_PORT
        else
        ldx     #mark
        ldy     #1
        jsr     send
        endc
        inc     mark
        puls    b
        decb
        bne     next_mark
        rts

; Return a fixed number of cycles after an edge, with its flag clear.  Uses A.
one_edge
        lda     PIA0+2
        exg     a,a             ; time for the IRQ line to rise
        sync
        lda     PIA0+2
        rts

        include "calibration.inc"
        ifne    CONSOLE
        include "console.inc"
        endc

tidy    includebin "tidy.raw"
tidy_end
runner_end
