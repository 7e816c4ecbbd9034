; A bare CoCo's vectors and reset code, which runs on into whatever follows this file.
; Interrupts take the way that they do under Tandy's ROMs: to $0100, on a CoCo 3 by way of $FEEE.

        org     $A000           ; BASIC's table of routines: POLCAT, CHROUT, and five that lead to a trap
        fdb     $A1CB,$A282,$A014,$A016,$A018,$A01A,$A01C
        org     $A1C1           ; POLCAT, before Color BASIC 1.2
        jsr     POLL_HOOK
        org     $A1CB
        jsr     POLL_HOOK
        org     $A282
        jsr     PRINT_HOOK

        ifeq    MODEL-3
        org     $FEEE
        lbra    $0100
        lbra    $0103
        lbra    $010F
        lbra    $010C
        lbra    $0106
        lbra    $0109
        org     $FFF0
        fdb     $0000           ; the 6309's trap
        fdb     $FEEE,$FEF1,$FEF4,$FEF7,$FEFA,$FEFD,reset
        else
        org     $BFF0
        fdb     $0000
        fdb     $0100,$0103,$010F,$010C,$0106,$0109,reset
        endc

        org     $AB00           ; BASIC has its error messages and command loop here, which no job calls

reset   orcc    #$50            ; a job may jump here
        sta     $FFDD           ; the size of the RAM

        ifeq    MODEL-3
        lda     #$B4            ; MAME starts with a GIME interrupt that goes only once it has been enabled
        sta     $FF90
        lda     #$10
        sta     $FF92
        sta     $FF93
settle  inca
        bpl     settle
        clr     $FF92
        clr     $FF93
        ldd     $FF92
        lda     #$86            ; a CoCo 2's video, the cartridge's ports, and 32K of this ROM
        sta     $FF90
        ifne    PAL
        lda     #$08
        sta     $FF98
        endc
        endc
