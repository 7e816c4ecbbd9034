; The benchmark's three routines. The including program supplies `guess`, and the places
; `guesses` (3 bytes for each example) and `bench_output`.

; Run \1 and return. A 6309 runs it in native mode, and is left as it was found.
finish_with macro
        ifdef   HD6309
        ldmd    #1
        jsr     \1
        ldmd    #0
        rts
        else
        jmp     \1
        endc
        endm

        ifne    INFER
; Train, outside the timed part.
bench_setup
        enter
        jmp     train

; Out: `guesses`.
bench_run
        enter
        ldx     #guesses
        stx     next_byte
        ldx     #note_guess
        finish_with each_example

; Add this example's three bytes to `guesses`.  In: the window and <right.
note_guess
        jsr     guess           ; B = the widest token; X = the right token's share
        ldu     next_byte
        stb     ,u+
        stx     ,u++
        stu     next_byte
        rts
        else
; Out: the trained model.
bench_run
        enter
        finish_with train
        endc

; Out: the image, the names and any guesses at `bench_output`, and `bench_output_size`.
bench_finish
        enter
        ldx     #bench_output
        stx     next_byte
        ldx     #e1
        ldy     #2*TOKENS*ROW
        bsr     put_bytes
        ldx     #records
        ldb     #WIDTH
        bsr     put_lanes
        ldx     #records+BIAS
        ldb     #1
        bsr     put_lanes
        jsr     draw_names
        ifne    INFER
        ldx     #guesses
        ldy     #3*EXAMPLES
        bsr     put_bytes
        endc
        ldd     next_byte
        subd    #bench_output
        std     bench_output_size
        rts

; Put Y bytes.  In: X points at them.  Uses A, X and Y.
put_bytes
        lda     ,x+
        bsr     put
        leay    -1,y
        bne     put_bytes
        rts

; Put B lanes of every token.  In: X = records + the first of those lanes.  Uses A and X.
put_lanes
        pshs    b,x
lane@   lda     HIGH,x
        bsr     put
        lda     LOW,x
        bsr     put
        leax    1,x
        decb
        bne     lane@
        puls    b,x
        leax    RECORD,x
        cmpx    #records_end
        blo     put_lanes
        rts

; Add A to the output.  Keeps every register.
put     pshs    x
        ldx     next_byte
        sta     ,x+
        stx     next_byte
        puls    x,pc

next_byte
        rmb     2
bench_output_size
        rmb     2
