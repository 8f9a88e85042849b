/* go-nvml leaves NVML's functions undefined, for the loader to find at their first call. Under LD_BIND_NOW,
 * or linked with -z now, the program would then not start at all, and a call that an older driver lacks
 * would end it. So each is defined here, and passes its call on to the library that go-nvml has opened. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>

enum { FUNCTION_NOT_FOUND = 13 }; /* an nvmlReturn_t */

/* Those that are called take up to six integers or pointers, which go in registers. */
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f

static uintptr_t forward(PARAMETERS, const char *name) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_NOLOAD);
    uintptr_t (*function)(PARAMETERS) = library ? dlsym(library, name) : 0;
    return function ? function(a, b, c, d, e, f) : FUNCTION_NOT_FOUND;
}

/* Hidden, so that UCX and MPI still get the library's own. */
#define X(name)                                                                                              \
    __attribute__((visibility("hidden"))) uintptr_t name(PARAMETERS) {                                       \
        return forward(a, b, c, d, e, f, #name);                                                             \
    }
#include "functions.h"
