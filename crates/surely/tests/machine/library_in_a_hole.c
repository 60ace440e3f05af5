// goal: exit:0
// input: none
// verdict: real
// undecided: allowed
// cflags: -Wl,--no-as-needed -lstdc++ -lgcc_s
// only: x86-64
// A small library may lie in the hole above a large one that was loaded before it.
#include "machine.h"

int main(void) {
    extern void _ZSt9terminatev(void), _Unwind_Resume(void);
    volatile uintptr_t large = (uintptr_t)_ZSt9terminatev, small = (uintptr_t)_Unwind_Resume;
    return small > large;
}
