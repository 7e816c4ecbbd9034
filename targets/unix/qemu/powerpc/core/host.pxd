# Declarations that Cython's pure-Python mode has no words for.
ctypedef unsigned (*Translation)(void *base, unsigned char *memory, void *entry) noexcept

cdef extern from "<fenv.h>" nogil:
    int FE_ALL_EXCEPT, FE_INEXACT, FE_DIVBYZERO, FE_UNDERFLOW, FE_OVERFLOW, FE_INVALID
    int FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD
    int feclearexcept(int flags)
    int fetestexcept(int flags)
    int fesetround(int mode)
