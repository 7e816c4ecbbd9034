; Sorting the inked pixels into a list for each level. A link is the next link's address, and then a slot:
; the last two bytes of an ADDD that reaches the pixel's weight.

LINK    equ     4
MOST_CODE equ   9               ; bytes for one link in write.asm
; Room for all that is written whatever the links, and for a last pair of pixels.
RESERVE equ     3*31+14+2*(2*LINK+MOST_CODE)+2

cursor  rmb     2               ; the pixels from here on are done
finished
        rmb     1               ; $FF if that is all of them, else 0
pair    rmb     2
load    rmb     2               ; twice the sum of the low pass's levels
doubles rmb     1               ; how many pixels are in both passes

; The lists, lowest level first. Each pass's start with a guard that is not 0.
lists   rmb     2
low_lists
        rmb     2*16
high_lists
        rmb     2*31
LISTS_SIZE equ  *-lists

; Multiply D by 16.
times_16 macro
        aslb
        rola
        aslb
        rola
        aslb
        rola
        aslb
        rola
        endm

; Point X at the list at \1 + B.
find    macro
        ldx     #\1
        abx
        endm

; Put slot Y into the list at X.  In: U = the last link.  Uses D.
link    macro
        ldd     ,x
        pshu    d,y
        stu     ,x
        endm

; Put pixel \1 of <pair into its lists.  In: B = the pixel, not 0; Y = its slot.  Uses D and X.
sort_pixel macro
        cmpb    #0
most_dim\1 equ   *-1
        bls     dim@
        aslb
        find    high_lists+2*15-(2*BRIGHT-256)
        link
        bra     done@
even@   ldb     <pair+\1
        bra     high@
dim@    andb    #$0F
        beq     even@
        aslb
        find    low_lists
        addb    <load+1
        stb     <load+1
        bcc     low@
        inc     <load
low@    link
        ldb     <pair+\1
        andb    #$F0
        beq     done@
        inc     <doubles
high@   lsrb
        lsrb
        lsrb
        find    high_lists
        link
done@
        endm

; Sort the pixels before <cursor, last first, or as many as leave room for their code. That may take the
; place of the pixels which are done.  Out: the lists, <cursor, <finished and <load; U = the last link.
sort    ldd     #0
        std     <load
        sta     <doubles
        sta     <finished
        ldx     #0
        leay    ,x
        ldu     #lists+LISTS_SIZE
clear@  pshu    d,x,y
        pshu    d,x,y
        pshu    d,x,y
        pshu    d,x,y
        cmpu    #lists
        bne     clear@
        stu     <low_lists
        stu     <high_lists
        ldu     #RAM_END
; See how many more links are sure to have room, with their code.
room@   tfr     u,d
        coma
        comb
        addd    #RAM_END+1
        lsra
        rorb
        lsra
        rorb                    ; the links
        subb    <doubles        ; the pixels, which are fewer than 256: see the end of tuned.asm
        lda     #MOST_CODE
        mul
        addd    #RESERVE
        addd    <cursor
        pshs    u
        subd    ,s              ; less than 0, by the bytes that are free
        bhs     full@
        asra                    ; a link takes more than a quarter of what it and its code do
        rorb
        asra
        rorb
        addd    ,s++
        std     safe@+2
        ldx     <cursor
        bra     blank@
full@   puls    u,pc
ended@  com     <finished
        rts
blank@  ldd     ,--x
        beq     blank@
        ldy     slots-bytes,x
        beq     ended@
        stx     <cursor
        std     <pair
        orb     #0              ; TSTB, for which XRoar would count a cycle more
        beq     first@
        sort_pixel 1
first@  ldb     <pair
        beq     next@
        leay    -2,y
        sort_pixel 0
next@   ldx     <cursor
safe@   cmpu    #0
        lbhs    blank@
        jmp     room@
