; mnist, as fast as can be: each image is compiled into additions, which then run once for each unit.
;
; Take the inked pixels from the brightest level down, and keep a running sum of their weights. Add the running
; sum to a total once at every level. A weight that joined at level v is then in the total v times, with no
; multiplying. To need few levels, there are two passes:
;
;   high: levels 255, 254 ... 240, and then 224, 208 ... 16, each of which counts 16 times
;   low:  levels 15, 14 ... 1, for what the high pass left of the pixels below 240
;
; Two fifths of the ink is 240 or more, and is finished in one pass. sort.asm puts the pixels into a list for each
; level, write.asm turns the lists into code, and run.asm runs it. The second layer goes the same way, with each
; byte of a hidden value for a pixel.

        include "layout.asm"

; More of a hidden unit's record. The weights of the most often inked pixels are in a page of their own, for
; direct addressing. The next lie within 128 bytes of the record's address, and the rest after those.
PAGE    equ     0
MARGIN  equ     1               ; the low pass adds less than 65,536 * MARGIN + 256 * SLOPE * its pixels' levels
SLOPE   equ     15

BRIGHT  equ     240
RAM_END equ     $FE00           ; a CoCo 3 keeps its interrupt vectors above

        org     $2000
        includebin "pages.bin"
variables
        setdp   variables/256
first_unit
        rmb     2
usual_turn
        rmb     1
last_turn
        rmb     1
high_end
        rmb     2               ; of the high pass's lists that are in use
code_end
        rmb     2
        include "sort.asm"

; Put DP on the variables.  Uses A.
enter   macro
        lda     #variables/256
        tfr     a,dp
        endm

; Add to each of a layer's sums the products of its weights with some bytes.
; In: X = the end of the bytes; U = the first record; Y = the end of the records; D = a record's size; `choose`.
weigh   std     record_size
        sty     records_end
        enter
        stu     <first_unit
        stx     <cursor
batch@  jsr     sort
        stu     <code_end
        lda     <usual_turn
        ldb     #16
        ldu     #high_lists
        ldx     <high_end
        ldy     #high_done
        bsr     pass
        ldd     <load
        times_16
        rora
        inca
        sta     sixteenths
        lda     <last_turn
        ldb     <finished
        bne     low@
        lda     <usual_turn     ; a later batch could still raise any sum
low@    ldb     #1
        ldu     #low_lists
        ldx     #high_lists
        ldy     #low_done
        bsr     pass
        lda     <finished
        beq     batch@
        rts

; Write and run one pass.  In: U and X = the start and end of its lists; Y = where its code leaves for;
; A = where each unit's turn starts; B = the lowest level.
pass    sta     turn
        stb     level_step
        stu     list
empty@  ldd     ,--x
        beq     empty@
        cmpx    list
        beq     done@
        jsr     write_code
        jsr     run_code
        enter
done@   rts

        setdp   0               ; DP has other work from here on

; Set the highest byte that goes through both passes, the number of the high pass's last list, and where a unit's
; turn starts as a rule and in the very last pass.  Uses D.
choose  macro
        lda     #\1
        sta     most_dim0
        sta     most_dim1
        ldd     #high_lists+2*\2+2
        std     high_end
        lda     #\3
        ldb     #\4
        std     usual_turn
        endm

weigh_image
        choose  BRIGHT-1,30,WITH_PAGE,UNLESS_HOPELESS
        ldx     #bench_input+PIXELS
        ldu     #units
        ldy     #units+HIDDEN*UNIT_SIZE
        ldd     #UNIT_SIZE
        jmp     weigh

; In: X = the plane; U = the first digit's record, as network.asm gives it.
; Few of these bytes are bright, so levels of their own would cost more than they save.
weigh_plane
        choose  255,15,WITHOUT_PAGE,WITHOUT_PAGE
        leax    HIDDEN,x
        leay    DIGITS*DIGIT_SIZE,u
        ldd     #DIGIT_SIZE
        jmp     weigh

        include "write.asm"
        include "run.asm"
        include "network.asm"

units   equ     *+128
        includebin "units.bin"
digits  includebin "digits.bin"

; For each pair of bytes below, the slot of the second one's weight. Two bytes that are not 0 come before each
; stretch, and their slot is 0.
slots   includebin "slots.bin"
bytes
hidden  equ     *+2
        planes  PLANES
        fdb     -1
bench_input
        rmb     PIXELS
; The rest is for the lists, which grow down from RAM_END, and for the code, which grows down from them.
        ifgt    (RAM_END-bench_input-RESERVE)/(LINK+MOST_CODE)+2-255
        error   a batch could have too many pixels for sort.asm to count
        endc

        end     bench_run
