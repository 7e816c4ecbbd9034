; For LOADM and EXEC under Disk BASIC: train with the tuned step, wait for a key, print the names, and
; return to BASIC. It calls nothing in the ROMs.

DEMO    equ     1
SCREEN  equ     $0400
COLUMNS equ     32
SCREEN_END equ  SCREEN+16*COLUMNS
GREEN   equ     $40             ; a letter with this bit is dark on green; without it, green on dark
BLANK   equ     GREEN+32
BAR     equ     SCREEN+2*COLUMNS
BAR_EMPTY equ   $8C+$40         ; the top half of a cell in buff,
BAR_FULL equ    $8C+$20         ; and in blue
BASIC_CURSOR equ $88
KEY_ROWS equ    $FF00           ; PIA 0: a low bit for a key that is down; bit 7 is the joystick's
KEY_COLUMNS equ $FF02

        include "layout.asm"
        include "training.asm"
        include "model.asm"
        include "draw.asm"

; EXEC comes here.  Keeps DP and U.
demo    pshs    dp,u
        lda     #page/256
        tfr     a,dp
        bsr     show_title
        jsr     train
        ldx     #BAR+COLUMNS
        stx     place
        ldx     #prompt
        jsr     put_text
press@  bsr     read_keys
        beq     press@
        ldx     #BAR+COLUMNS
        bsr     clear_from
        jsr     draw_names
        ldx     place
        stx     >BASIC_CURSOR   ; so that OK comes below the names
lift@   bsr     read_keys       ; or BASIC would take the key as typing
        bne     lift@
        puls    dp,u,pc

; Out: Z set if no key is down.  Uses A.
read_keys
        clr     KEY_COLUMNS
        lda     KEY_ROWS
        coma
        anda    #$7F
        rts

; Blank the screen from X on, and print there next.  Uses A and X.
clear_from
        stx     place
        lda     #BLANK
cell@   sta     ,x+
        cmpx    #SCREEN_END
        bne     cell@
        rts

; Clear the screen, and draw the title and the empty bar.  Uses D and X.
show_title
        ldx     #SCREEN
        bsr     clear_from
        ldd     #TOKENS*(3*WIDTH+1)
        bsr     put_number
        ldx     #title
        bsr     put_text
        ldx     #SCREEN
cell@   lda     ,x
        anda    #255-GREEN
        sta     ,x+
        lda     #BAR_EMPTY
        sta     BAR-SCREEN-1,x
        cmpx    #SCREEN+COLUMNS
        bne     cell@
        ldd     #BAR
        std     bar_end
        ldd     #-COLUMNS       ; the first report comes before any epoch
        std     bar_credit
        rts

; `train` calls this before each epoch, and after the last.  In: `epoch`.  Uses D and X.
show_progress
        ldx     #SCREEN+COLUMNS
        stx     place
        ldx     #epoch_text
        bsr     put_text
        ldd     epoch
        bsr     put_number
        ldx     #of_text
        bsr     put_text
        ldd     #EPOCHS
        bsr     put_number
        ldx     bar_end         ; an epoch earns COLUMNS, and a cell costs EPOCHS
        ldd     bar_credit
        addd    #COLUMNS
cell@   std     bar_credit
        cmpx    #BAR+COLUMNS
        beq     done@
        subd    #EPOCHS
        blo     done@
        pshs    a
        lda     #BAR_FULL
        sta     ,x+
        puls    a
        bra     cell@
done@   stx     bar_end
        rts

; Print D in decimal.  Uses D and X.
put_number
        ldx     #-1
tens@   leax    1,x
        subd    #10
        bhs     tens@
        addb    #10+48
        pshs    b
        tfr     x,d
        cmpd    #0
        beq     digit@
        bsr     put_number
digit@  puls    a
        bra     put

; Print text.  In: X points at it, with a zero after it.  Uses A and X.
put_text
        lda     ,x+
        beq     done@
        bsr     put
        bra     put_text
done@   rts

; Print A, wrapping and scrolling.  Keeps B, X, Y and U.
put     pshs    b,x
        ldx     place
        cmpa    #NEWLINE
        beq     line@
        ora     #GREEN
        sta     ,x+
        bra     moved@
line@   tfr     x,d             ; a line that is exactly full has wrapped already
        addd    #COLUMNS-1
        andb    #256-COLUMNS
        tfr     d,x
moved@  stx     place
        cmpx    #SCREEN_END
        bne     done@
        ldx     #SCREEN
scroll@ lda     COLUMNS,x
        sta     ,x+
        cmpx    #SCREEN_END-COLUMNS
        bne     scroll@
        jsr     clear_from
done@   puls    b,x,pc

title   fcn     " PARAMETERS LEARN SOME NAMES"
epoch_text
        fcn     "EPOCH "
of_text fcn     " OF "
prompt  fcn     "PRESS ANY KEY"
place   rmb     2               ; where the next letter goes
bar_end rmb     2
bar_credit
        rmb     2

        include "weigh.asm"

        end     demo
