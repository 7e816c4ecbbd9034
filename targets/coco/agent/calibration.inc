; The host runs these as jobs, to measure what the runner itself adds.

; Nothing but the job's ending: its last mode, its last clock, and its last instruction.
nothing
        ifne    ENTRY_NATIVE-END_NATIVE
        ldmd    #END_NATIVE
        endc
        ifne    ENTRY_FAST-END_FAST
        clock   END_FAST
        endc
        ifgt    END_SWI-1
        fcb     $0E+END_SWI     ; the prefix of SWI2 or SWI3
        endc
        ifne    END_SWI
        swi
        endc
empty   rts

; 8 * X + 5 cycles.
known   leax    -1,x
        bne     known
        rts

; About half a second for each of Y.
linger  bsr     known
        leay    -1,y
        bne     linger
        rts

; Out: D = a sum that is one less for each cycle that this starts later in its field.
phase   orcc    #$50
        jsr     poll_edges
        ldx     #polls+2
        ldd     #0
add_up  addd    ,x++
        cmpx    #polls_end-2
        bne     add_up
        rts
