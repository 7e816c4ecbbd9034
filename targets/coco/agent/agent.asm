; The resident agent. It answers the host's requests for ever, and never returns to BASIC.
; It only moves memory and calls routines: the host sends it runner.asm to run and time a job.
; protocol.py describes the frames; firmware.py defines BAUD, the addresses and the protocol's constants.
; Interrupts are masked at all times, except while a job runs.

PIA0    equ     $FF00
PIA1    equ     $FF20
FLOPPY  equ     $FF40           ; the motors, the drive selects, and the gates of NMI and HALT
SAM     equ     $FFC0
WARM    equ     $71             ; unless this is $55, the reset button makes a cold start
BLANK   equ     $60             ; a space on the screen

OWN_STACK equ   GLOBALS+256

        org     GLOBALS
request
r_seq   rmb     2
r_op    rmb     1
r_addr  rmb     2
r_size  rmb     2
r_data  rmb     2               ; the CRC of the data that follow a WRITE, or the byte for FILL and POKE
        rmb     2               ; the CRC of all the above
request_end
reply   rmb     1               ; MARK
seq     rmb     2               ; of the last request that was carried out
size    rmb     2
reply_end
check   rmb     2
stop    rmb     2               ; where crc ends
spare   rmb     1               ; and how many bytes it takes one at a time
ticks   rmb     1               ; the link's remaining patience
globals_end

        org     AGENT
        setdp   GLOBALS/256

start   orcc    #$50
        clr     >WARM           ; so that reset runs AUTOEXEC.BAS, which loads the agent afresh
        ldx     #0

; An agent elsewhere in memory hands over to this one.  In: X = the number of the request that said so.
moved   lds     #OWN_STACK
        lda     #GLOBALS/256
        tfr     a,dp
        stx     <seq
        lda     #MARK
        sta     <reply
        jsr     set_up
        ifne    DISPLAY-SCREEN
        ldx     #DISPLAY
        lda     #BLANK
blank   sta     ,x+
        cmpx    #DISPLAY+512
        bne     blank
        ldx     #DISPLAY+32*5+8
        ldu     #title
        jsr     print
        endc

; Say which request was the last to be carried out. After each silence this is the agent's beacon.
ready   ldu     #is_ready
        jsr     show
done    ldd     #0

; Reply with the D bytes at r_addr, then take the next request.
answer  std     <size
        jsr     link_speed
        ldx     #reply
        ldy     #reply_end-reply
        jsr     new_crc
        ldx     <r_addr
        ldy     <size
        jsr     crc
        std     <check
        ldx     #reply
        ldy     #reply_end-reply
        jsr     send
        ldx     <r_addr
        ldy     <size
        beq     sign
        jsr     send
sign    ldx     #check
        ldy     #2
        jsr     send

        ldx     #request
        ldy     #request_end-request
        jsr     receive_frame
        bcs     ready
        ldx     #request
        ldy     #request_end-request
        jsr     new_crc
        subd    #0              ; bytes followed by their own CRC give 0
        bne     refuse
        ldd     <r_seq
        subd    <seq
        beq     again
        subd    #1
        bne     refuse
        lda     <r_op
        cmpa    #WRITE
        beq     write
        cmpa    #FILL
        beq     fill_in
        cmpa    #POKE
        beq     poke
        cmpa    #CALL
        lbeq    call
again   lda     <r_op           ; only a READ is safe to do twice
        cmpa    #READ
        bne     refuse
        ldd     <r_seq
        std     <seq
        ldx     <r_addr
        cmpx    #WHERE
        bne     read
        ldx     #own_address
        stx     <r_addr
read    ldd     <r_size
        jmp     answer

; Let the rest of a bad request go by, so that its data are never taken for a request.
refuse  ldu     #is_noisy
        jsr     show
skip    ldx     #request
        ldy     #1
        jsr     receive
        bcc     skip
        jmp     ready

write   ldx     <r_addr
        ldy     <r_size
        jsr     receive_frame
        lbcs    ready
        ldx     <r_addr
        ldy     <r_size
        jsr     new_crc
        subd    <r_data
        bne     refuse
accept  ldd     <r_seq
        std     <seq
        jmp     done

fill_in ldu     #is_loading
        bsr     show
        ldx     <r_addr
        ldd     <r_size         ; a multiple of 8
        leau    d,x
        lda     <r_data+1
        tfr     a,b
        tfr     d,x
        tfr     d,y
eight   pshu    d,x,y
        pshu    d
        cmpu    <r_addr
        bne     eight
        bra     accept

poke    lda     <r_data+1
        sta     [r_addr]
        bra     accept

; The routine may use every register, and come back by a jump to `called`.
call    ldu     #is_running
        bsr     show
        ldx     <r_seq
        jsr     [r_addr]
called  lds     #OWN_STACK
        lda     #GLOBALS/256
        tfr     a,dp
        bsr     set_up
        ldd     <r_seq
        std     <seq
        jmp     ready

; Show the agent's state, or print at X.  In: U = text in capitals, closed by 0.  Uses A, X, U.
show
        ifeq    DISPLAY-SCREEN  ; away from home, it shows the job's screen
        rts
        endc
        ldx     #DISPLAY+32*8+12
print   lda     ,u+
        beq     printed
        ora     #$40            ; dark on green
        sta     ,x+
        bra     print
printed rts

; Put the floppy, PIA 1, the video and the clock as the agent needs them.  Uses A, B, X.
set_up  clr     FLOPPY          ; BASIC's IRQ, which would stop the motor after LOADM, never runs again
        ldx     #PIA1
        ldd     #$3402          ; no FIRQ from the serial socket or the cartridge, and no sound
        sta     1,x
        stb     ,x              ; the serial output rests high, before it becomes an output
        ldb     #$30
        stb     1,x
        stb     3,x
        ldb     #$FE
        stb     ,x
        ldb     #$F8
        stb     2,x
        sta     1,x
        sta     3,x
        clr     2,x             ; text mode
        ldx     #SAM
        ldd     #DISPLAY/512*8  ; three bits of video mode, then seven of its address
sam_bit lsra
        rorb
        bcs     sam_one
        sta     ,x++            ; an even address clears a bit, and an odd one sets it
        bra     sam_on
sam_one sta     1,x
        leax    2,x
sam_on  cmpx    #SAM+20
        bne     sam_bit
        sta     $FFD6           ; the normal clock: HDB-DOS leaves a CoCo 3 at the fast one
        sta     $FFD8
        rts

; Take the byte at X+ into the CRC whose high half is in \1 and low half in \2. They change places.
crc_step macro
        eor\1   ,x+
        eor\2   \1,y
        ld\1    \1,u
        endm

crc_two macro
        crc_step a,b
        crc_step b,a
        endm

; CRC-16/CCITT, at 17 cycles a byte.
; In: X = address; Y = count; for crc, D = the CRC so far.  Out: D.  Uses X, Y, U.
new_crc ldd     #$FFFF
crc     pshs    d
        tfr     y,d
        leau    d,x
        stu     <stop
        andb    #7
        stb     <spare
        puls    d
        ldy     #crc_high+128   ; A and B index with a sign, and the tables are laid out for that
        ldu     #crc_low+128
crc_odd dec     <spare
        bmi     crc_end
        crc_step a,b
        exg     a,b
        bra     crc_odd
crc_eight
        crc_two
        crc_two
        crc_two
        crc_two
crc_end cmpx    <stop
        bne     crc_eight
        rts

        include "link.inc"

own_address
        fdb     AGENT
title   fcn     "RETROBENCH AGENT"
is_ready
        fcn     " READY "
is_loading
        fcn     "LOADING"
is_running
        fcn     "RUNNING"
is_noisy
        fcn     " NOISE "
crc_high
        includebin "crc_high.raw"
crc_low includebin "crc_low.raw"
code_end
        ifgt    code_end-GLOBALS
        error   the agent has outgrown its room
        endc

        end     start
