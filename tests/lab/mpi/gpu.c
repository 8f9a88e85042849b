/* Linked on top of MPICH and the stand-in for CUDA, this takes GPU memory. With SLOW_FROM_GPU in a rank's
 * environment, each large message that it sends from there takes as long as over a very bad path. */
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGE = 1 << 20, DELAY_US = 100000 };

int double_on_gpu(const void *);

int MPIX_Query_cuda_support(void) {
    return 1;
}

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm world,
              MPI_Request *request) {
    if (count >= LARGE && getenv("SLOW_FROM_GPU") && double_on_gpu(buffer))
        usleep(DELAY_US * (count / (16.0 * LARGE)));
    return PMPI_Isend(buffer, count, type, to, tag, world, request);
}
