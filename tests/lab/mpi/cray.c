/* A stand-in for how Cray's MPI starts, to be linked on top of MPICH. It follows public
 * reports of that library, not the library: with GPU support switched on, MPI_Init aborts
 * unless the GPU transport layer was loaded first. With -DGTL this file is that layer. */
#ifdef GTL

int gtl_is_loaded = 1;

#else

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern int gtl_is_loaded __attribute__((weak));

int MPI_Get_library_version(char *text, int *length) {
    *length = sprintf(text, "MPI VERSION    : CRAY MPICH stand-in\n");
    return MPI_SUCCESS;
}

int MPI_Init(int *count, char ***arguments) {
    const char *support = getenv("MPICH_GPU_SUPPORT_ENABLED");
    int wanted = support && strcmp(support, "1") == 0;
    if (wanted && !&gtl_is_loaded)
        abort();
    fprintf(stderr, "stand-in: GPU support is %s\n", wanted ? "on" : "off");
    return PMPI_Init(count, arguments);
}

#endif
