; names, as fast as can be on a 6309: the tuned program in native mode, with the files in hd6309/ if they fit.

        pragma  6309
HD6309  equ     1
        include "tuned.asm"
